/* Gives a wait its tags `on` and `awaits`, and keeps them true for as long as it lasts. */
#pragma once

#include "core/collect/offcpu/epoll_sets.h"
#include "core/collect/sink/accounts.h"

/* What is kept of the epoll set that a thread last waited on. */
struct tagged_epoll {
    int fd;
    uint64_t hash; /* Of its fdinfo and the stack; 0 where those do not settle the tags. */
    int64_t read_at;
    tags_id tags;
    bool is_idle; /* It was a server's, and waited for work. */
};

/* What is kept of a thread's latest wait. */
struct tagged_wait {
    struct blocked_call call;
    uint64_t subject_hash;
    int64_t began_at;
    int64_t review_at; /* When to work its tags out again; 0 where they cannot change. */
    const struct budget *waiting_for; /* The budget that put off part of them, if any. */
    struct tagged_epoll epoll;
};

/* Takes two steps, between which the caller checks that the thread has not run. The subject is
 * valid until the next is read. */
struct wait_subject *wait_tags_begin(const struct process *process, struct thread *thread,
                                     const struct blocked_call *call, enum thread_state state);
/* Adds to `seen->tags`. A target that is there already stays. */
void wait_tags_finish(struct process *process, struct thread *thread,
                      const struct blocked_call *call, struct wait_subject *subject,
                      struct observation *seen);

bool wait_tags_are_due(const struct thread *thread, int64_t now);
/* For a thread that has not run since it was observed. */
void wait_tags_review(struct process *process, struct thread *thread);
