/* Who waits for whom: from a wait to the thread that could end it, and on from there. */
#pragma once

#include "core/findings/scene.h"

enum { CHAIN_MAX_WAITS = 8 };

struct chain {
    struct activity waits[CHAIN_MAX_WAITS]; /* Each is that of the thread behind the one before. */
    size_t count;
    /* What the thread behind the last wait does instead of waiting for an answer. */
    bool has_end;
    struct activity end;
    int32_t missing_holder; /* The last is a lock, held by this thread, which is not there. */
};

struct chain chain_follow(const struct scene *scene, struct activity wait);
/* The thread that alone can end a thread's wait, if both have long stood still; or NULL. */
const struct scene_thread *chain_blocker(const struct scene *scene,
                                         const struct scene_thread *thread);
/* Sets is_deadlocked for the threads in a cycle of blockers. */
void chain_mark_deadlocks(struct scene *scene);

/* A lock, or the like, in memory. */
bool wait_is_for_lock(const struct scene *scene, const struct activity *wait);
/* "for a reply from tcp 10.0.0.7:5432", "to write to pipe (gzip)", "for lock rates_lock". */
struct phrase wait_describe(const struct scene *scene, const struct activity *wait);
