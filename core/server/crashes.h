/* Tells a crash from an ordinary end. docs/production.md has the table. */
#pragma once

#include "core/collect/state/session.h"

struct crash {
    pid_t pid; /* 0 for none. */
    name_id name;
    int status; /* As wait gives it; -1 where unknown. */
};

struct crashes {
    pid_t main_pid;                 /* 0 while no process is left. */
    struct crash unseen_end;        /* What to tell if the main process vanishes. */
    struct crash last_fault;        /* Not yet known to be of the main process or not. */
    struct crash of_main, of_other; /* The latest of each. */
};

/* Call it as each process ends, since one tick may both find it dead and free it. */
void crashes_note_end(struct crashes *crashes, const struct process *process);
/* Looks at how processes have ended. Call it before and after cutting a tick. */
void crashes_note(struct crashes *crashes, const struct session *session);

static inline bool crashes_any(const struct crashes *crashes) {
    return crashes->of_main.pid || crashes->of_other.pid;
}
