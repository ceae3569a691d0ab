/* Decides when to poll which thread. One that keeps changing is polled in every round, at the
 * sampling rate; the longer it stays the same, the less often, down to not at all while the
 * process's CPU clock shows that it has not run. A sweep polls all the threads of a process. */
#pragma once

#include "core/collect/offcpu/observation.h"

/* Time is cut into slots of one period. Each round falls at a random moment of its slot, so that no
 * rhythm of the host's can lock on. */
struct poller {
    int64_t sleeper_woke_at; /* When one that rounds leave alone was last found to have run. */
    int64_t next_round, round_slot, next_slot;
    int64_t next_look; /* At the turns of any process. */
    int64_t cost;      /* CPU time since the last tick. */
    double stretch;    /* How many times less often than asked threads are polled. */
    unsigned ticks_stretched;
    struct map wait_tags; /* By a hash of their values. */
};

void poller_add_thread(struct process *process, struct thread *thread);
/* Does the round that is due, and sets the time of the next. */
void poller_round(struct session *session);
/* Polls threads that are in long turns, if that is due, and sets the time of the next look. */
void poller_look_at_turns(struct session *session);
/* Brings all of a process's threads up to now, for a tick. Returns whether the process has run. */
bool poller_catch_up(struct process *process);
/* Whether every known thread's CPU clock is up to date. */
bool poller_is_up_to_date(const struct process *process);
/* Whether threads are waking that only a tick would look at. */
bool poller_needs_every_tick(const struct session *session);
/* Stops polling those that have ended. Call it before freeing any. */
void poller_drop_ended(struct process *process);
/* Once a tick, with its cost: spaces polls out, or closer again, to keep within their budget. */
void poller_pace(struct session *session, int64_t elapsed, int64_t tick_cost);
