/* Tests a seccomp filter that we cannot read, by making our system calls in a child first. The
 * child shares no address space, sends no SIGCHLD, dumps no core, and is hidden from the host's
 * waits. The host itself calls only mmap, munmap, clone and what the child survived. Not for signal
 * handlers. */
#pragma once

#include "probes/seccomp/system_calls.h"

struct trial_result {
    const char *call; /* The first that is forbidden; NULL for none. */
    bool is_fatal;    /* The call kills; otherwise it returns an error. */
    bool may_poll, may_write;
};

struct trial_result trial_run(enum call_purpose purpose);
/* Writes to standard error from a child, where write might kill the host. */
void trial_write_line(const char *line);
