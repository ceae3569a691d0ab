/* Which descriptors are accepted connections, and what kind of wait a call on descriptors is. Safe
 * in a signal handler. */
#pragma once

#include "probes/record/loops.h"

#include <poll.h>
#include <sys/select.h>

/* After any call that accepts. `fd` may be -1, and `flags` are accept4's. */
void connections_note_accepted(int fd, int flags);
/* Before a close. */
void connections_forget(int fd);
struct wait connections_wait_of_poll(struct pollfd *fds, nfds_t count, bool is_instant,
                                     uintptr_t frame);

/* A select that reads nothing is a sleep, or waits to write. */
static inline struct wait connections_wait_of_select(int count, const fd_set *reads,
                                                     uintptr_t frame) {
    return (struct wait){count > 0 && reads ? WAIT_DESCRIPTORS : WAIT_NONE, .object = frame};
}

/* For a hook on poll or select, whose own frame these take. */
#define POLLING(fds, count, is_instant, call)                                                   \
    ({                                                                                          \
        struct wait polled =                                                                    \
            connections_wait_of_poll(fds, count, is_instant, (uintptr_t)__builtin_dwarf_cfa()); \
        WAITING_IF(polled, call, polled.kind != WAIT_CONNECTION || returned > 0);               \
    })

#define SELECTING(count, reads, call)                                                   \
    ({                                                                                  \
        struct wait selected =                                                          \
            connections_wait_of_select(count, reads, (uintptr_t)__builtin_dwarf_cfa()); \
        WAITING(selected, call);                                                        \
    })
