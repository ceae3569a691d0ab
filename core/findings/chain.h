/* Who waits for whom: from a wait to the thread that could end it, and on from there. */
#pragma once

#include "core/findings/scene.h"
#include "core/model/lock_targets.h"

/* A lock of the program's own making, which is named for the function that takes it. */
#define ON_OWN_LOCK ON_LOCK "in "

enum { CHAIN_MAX_WAITS = 8 };

struct chain {
    struct activity waits[CHAIN_MAX_WAITS]; /* Each is that of the thread behind the one before. */
    size_t count;
    /* What the thread behind the last wait does instead of waiting for an answer. */
    bool has_end;
    struct activity end;
    int32_t missing_holder; /* The last is a lock, held by this thread, which is not there. */
    bool is_inferred;       /* A holder was not seen, and is taken to be one of the waiters. */
};

struct chain chain_follow(const struct scene *scene, struct activity wait);
/* The thread that alone can end a thread's wait, if both have long stood still; or NULL. */
const struct scene_thread *chain_blocker(const struct scene *scene,
                                         const struct scene_thread *thread);
/* Sets is_deadlocked for the threads in a cycle of blockers, and for those that wait for locks in
 * a process that has stopped. */
void chain_mark_deadlocks(struct scene *scene);

bool chain_leads_to_deadlock(const struct scene *scene, const struct chain *chain);

/* Whether its target begins with those words. */
bool wait_is_on(const struct scene *scene, const struct activity *wait, const char *kind);
/* A wait on a queue, by a thread that has a client to itself, and that is woken again and again. */
bool wait_keeps_client(const struct scene *scene, const struct activity *wait);
/* A lock, or the like, in memory. */
bool wait_is_for_lock(const struct scene *scene, const struct activity *wait);
/* "for a reply from tcp 10.0.0.7:5432", "to write to pipe (gzip)", "for lock rates_lock". */
struct phrase wait_describe(const struct scene *scene, const struct activity *wait);
