/* Tells a wait for a lock of the program's own making, as a database has, from an idle one. Such a
 * wait is in poll on nothing but the means of being woken, so only its stack gives it away. */
#pragma once

#include "core/model/model.h"

/* Whether "lock" is one of the words of a name: LockAcquire and wait_for_lock, but not clock_wait,
 * ReadBlock, or a parameter's type. */
bool own_locks_is_named(const char *function);
/* Of the nearest callers that are named so, the outermost; NULL for none. */
const char *own_locks_find(const struct model *model, stack_id stack);
