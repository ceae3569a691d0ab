/* Watches a process that has no probes, and its descendants. It is never stopped or signalled. */
#pragma once

#include "core/base/error.h"
#include "core/collect/state/session.h"

/* What the kernel refuses becomes a notice. */
bool attach_process(struct session *session, pid_t pid, struct error *error);
/* Adds the children that /proc lists. `are_old`: they began before we came. Otherwise it skips
 * processes whose perf events report their forks. */
void attach_find_children(struct session *session, bool are_old);
