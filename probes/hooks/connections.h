/* Which descriptors are accepted connections, and what kind of wait a call on descriptors is. Safe
 * in a signal handler. */
#pragma once

#include "probes/record/loops.h"

#include <poll.h>
#include <sys/select.h>

/* After any call that accepts. `fd` may be -1, and `flags` are accept4's. */
void connections_note_accepted(int fd, int flags);
/* After a call that copies a descriptor. Returns `copy`, which may be -1. */
int connections_note_copy(int fd, int copy);
/* Before a close. */
void connections_forget(int fd);
/* `timeout` is a timespec or a timeval, or NULL. */
struct wait connections_wait_of_poll(struct pollfd *fds, nfds_t count, bool is_instant,
                                     const void *timeout, uintptr_t frame);
struct wait connections_wait_of_select(int count, const fd_set *reads, const void *timeout,
                                       uintptr_t frame);

/* For a hook on poll or select, whose own frame these take. */
#define POLLING(fds, count, is_instant, timeout, call)                                   \
    ({                                                                                   \
        struct wait polled = connections_wait_of_poll(fds, count, is_instant, timeout,   \
                                                      (uintptr_t)__builtin_dwarf_cfa()); \
        WAITING_IF(polled, call, polled.kind != WAIT_CONNECTION || returned > 0);        \
    })

#define SELECTING(count, reads, timeout, call)                                                   \
    ({                                                                                           \
        struct wait selected =                                                                   \
            connections_wait_of_select(count, reads, timeout, (uintptr_t)__builtin_dwarf_cfa()); \
        WAITING_IF(selected, call, selected.kind != WAIT_CONNECTION || returned > 0);            \
    })
