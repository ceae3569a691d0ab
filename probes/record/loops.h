/* Tells a thread's wait for work, which ends its turn, from a wait in the middle of a request. A
 * thread has one home: the wait that it keeps coming back to. Safe in a signal handler. */
#pragma once

#include "probes/base/state.h"

/* What tells two waits of one kind apart is in brackets. */
enum wait_kind {
    WAIT_NONE,
    WAIT_FUTEX,          /* Never a home, since any lock may be one. */
    WAIT_ONE_DESCRIPTOR, /* poll on one (the caller's frame). Most often for a reply. */
    WAIT_DESCRIPTORS,    /* poll on several, and select (the caller's frame) */
    WAIT_URING,          /* (the ring) */
    WAIT_ACCEPT,         /* (the listener) */
    WAIT_POOL,           /* a condition variable or semaphore (its address) */
    WAIT_CONNECTION,     /* for input from an accepted connection (it) */
    WAIT_EPOLL,          /* (the epoll descriptor) */
};

struct wait {
    enum wait_kind kind;
    bool is_instant; /* Its timeout is 0, so it counts only where it is the home already. */
    bool is_poll; /* A poll on a listener or connection, with the accept or read still to come. */
    uintptr_t object;
    const void *mutex; /* A condition variable's. */
};

/* Returns whether it is a wait for work. `frame` is the stack pointer of the hook's caller. */
bool loops_before_wait(const struct wait *wait, uintptr_t frame);
/* After a wait for work that brought some. */
void loops_after_wait(void);

/* `has_work` may use `returned`. A cancellation may unwind through this, which holds nothing. */
#define WAITING_IF(wait, call, has_work)                                                 \
    ({                                                                                   \
        bool is_for_work = loops_before_wait(&(wait), (uintptr_t)__builtin_dwarf_cfa()); \
        __typeof__(call) returned = (call);                                              \
        if (is_for_work && (has_work))                                                   \
            loops_after_wait();                                                          \
        returned;                                                                        \
    })

/* A timeout or a signal is work too: timers run then. */
#define WAITING(wait, call) WAITING_IF(wait, call, true)

/* A pool with a backlog never waits, but it takes its queue's mutex for each job. */
static inline bool loops_is_queue(const void *mutex) {
    return mutex == self.loop.queue;
}

void loops_before_queue_lock(uintptr_t frame, uintptr_t caller);

static inline bool loops_is_event_loop(void) {
    enum wait_kind home = self.loop.kind;
    return home == WAIT_EPOLL || home == WAIT_DESCRIPTORS || home == WAIT_URING;
}

/* Whether input on an accepted connection would be waited for by the call that reads it, and not by
 * an event loop. */
static inline bool loops_may_wait_on(int connection) {
    return !loops_is_event_loop() || self.loop.connection == connection + 1 ||
           self.loop.former_connection == connection + 1;
}

/* The connection that the thread has to itself; -1 for none, and in an event loop. */
static inline int loops_own_connection(void) {
    enum wait_kind home = self.loop.kind;
    bool has_one = home == WAIT_ACCEPT || home == WAIT_POOL || home == WAIT_CONNECTION;
    return has_one ? self.loop.connection - 1 : -1;
}

static inline void loops_note_accepted(int connection) {
    self.loop.connection = connection + 1;
}

/* Before any close. */
void loops_note_closed(int fd);
/* For a condition variable that has turned out to be no wait for work. */
void loops_disown(const void *condition);
