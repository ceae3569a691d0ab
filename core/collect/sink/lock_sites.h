/* Reads from a function's name, or a waiter's stack, what kind of lock is meant and whose it is. */
#pragma once

#include "core/base/buffer.h"
#include "core/model/model.h"

/* What a futex is, going by the functions that wait for it. */
enum futex_use {
    FUTEX_USE_UNKNOWN,
    FUTEX_USE_CONDITION,
    FUTEX_USE_LOCK,
    FUTEX_USE_WRITER,  /* A writer of Rust's RwLock, which waits on the lock's second word. */
    FUTEX_USE_PARKING, /* For a lock, but on a word of the thread's own, as in parking_lot. */
};

enum futex_use lock_sites_futex_use(const struct model *model, stack_id stack);
/* Whether the function is a runtime's, or wraps locks of every purpose, as uv_mutex_lock does. */
bool lock_sites_is_plumbing(const char *function);
/* Adds "in FUNCTION", for the innermost that is not plumbing. Where the program's own code was
 * inlined into plumbing, adds "at FILE+0xOFFSET". Returns false for a stack that has neither. */
bool lock_sites_describe(const struct model *model, stack_id stack, struct buffer *text);
