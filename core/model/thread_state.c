#include "core/model/thread_state.h"

#include <string.h>

static const struct {
    const char *name;
    char mark;
} states[STATE_COUNT] = {
    [STATE_UNKNOWN] = {"unknown", '?'},
    [STATE_RUNNING] = {"running", '#'},
    [STATE_RUNNABLE] = {"runnable", 'r'},
    [STATE_SLEEP] = {"sleep", '.'},
    [STATE_POLL] = {"poll", '.'},
    [STATE_READ] = {"read", 'i'},
    [STATE_WRITE] = {"write", 'i'},
    [STATE_ACCEPT] = {"accept", '.'},
    [STATE_CONNECT] = {"connect", 'i'},
    [STATE_LOCK] = {"lock", 'L'},
    [STATE_COND_WAIT] = {"cond wait", '.'},
    [STATE_SEMAPHORE] = {"semaphore", '.'},
    [STATE_BARRIER] = {"barrier", '.'},
    [STATE_JOIN] = {"join", '.'},
    [STATE_FUTEX] = {"futex", '.'},
    [STATE_DISK] = {"disk", 'D'},
    [STATE_CHILD_WAIT] = {"child wait", '.'},
    [STATE_SIGNAL_WAIT] = {"signal wait", '.'},
    [STATE_FILE_LOCK] = {"file lock", 'L'},
    [STATE_SYSCALL] = {"syscall", '.'},
    [STATE_WAITING] = {"waiting", '.'},
    [STATE_STOPPED] = {"stopped", 'T'},
    [STATE_ENDED] = {"ended", ' '},
};

const char *thread_state_name(enum thread_state state) {
    return states[state].name;
}

char thread_state_mark(enum thread_state state) {
    return states[state].mark;
}

enum thread_state thread_state_parse(const char *name) {
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        if (strcmp(states[state].name, name) == 0)
            return state;
    return STATE_UNKNOWN;
}
