/* What a thread is doing, in words. */
#pragma once

#include <stdbool.h>

/* Recordings store these numbers: add new ones at the end. */
enum thread_state {
    STATE_UNKNOWN,
    STATE_RUNNING,
    STATE_RUNNABLE,
    STATE_SLEEP,
    STATE_POLL,
    STATE_READ,
    STATE_WRITE,
    STATE_ACCEPT,
    STATE_CONNECT,
    STATE_LOCK,
    STATE_COND_WAIT,
    STATE_SEMAPHORE,
    STATE_BARRIER,
    STATE_JOIN,
    STATE_FUTEX,
    STATE_DISK,
    STATE_CHILD_WAIT,
    STATE_SIGNAL_WAIT,
    STATE_FILE_LOCK,
    STATE_SYSCALL,
    STATE_WAITING, /* Blocked, where the kernel does not say in what. */
    STATE_STOPPED,
    STATE_ENDED,
    STATE_COUNT,
};

const char *thread_state_name(enum thread_state state);
/* One character, for strips of states over time. */
char thread_state_mark(enum thread_state state);
enum thread_state thread_state_parse(const char *name);

static inline bool thread_state_wants_cpu(enum thread_state state) {
    return state == STATE_RUNNING || state == STATE_RUNNABLE;
}
