/* A child that makes our system calls first, under a filter that we cannot read. It shares no
 * address space, sends no SIGCHLD and dumps no core, and no wait of the host's sees it. The host
 * itself calls only mmap, munmap and clone, and what the child has survived. Not for handlers. */
#pragma once

#include "probes/seccomp.h"

struct canary_verdict {
    const char *call; /* The first that is forbidden; NULL for none. */
    bool is_fatal;    /* Or else it fails. */
    bool may_poll, may_write;
};

struct canary_verdict canary_try(enum call_purpose purpose);
/* Has a canary write to standard error, for a host that cannot tell whether that is safe. */
void canary_say(const char *line);
