/* What the stream says of the program as a whole: who it is, and how it ended. */
#pragma once

#include "core/collect/state/process.h"

/* Such as "SIGSEGV". */
const char *host_info_signal_name(int number);
/* Makes this process the one that the model is named for. */
void host_info_describe(const struct process *process);
/* Follows the host's settings and execs. Where a process has ended, rewrites `end_reason`. */
void host_info_refresh(const struct session *session, struct buffer *end_reason);
