/* What each thread did over one stretch of time, added up once for all the rules. */
#pragma once

#include "core/analysis/readings.h"
#include "core/analysis/waits.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/findings/place.h"
#include "core/model/traffic.h"

/* A thread's time in one kind of wait, at one stack. Times here are in nanoseconds. */
struct activity {
    size_t thread; /* A position in the scene. */
    enum thread_state state;
    enum awaited awaited;
    name_id on;
    stack_id stack;
    double time;
    double by_traffic[TRAFFIC_COUNT];
    double in_turns;
    double overdue; /* Of reads that were long under way, by the rows at the ends of slices. */
    name_id title;  /* One that its process had meanwhile. */
};

struct scene_thread {
    struct thread_row row; /* Its state at the end, and its counters over the stretch. */
    double life, cpu, ready, held_up, idle, asleep;
    double turns;   /* That ended. */
    int64_t ran_at; /* The end of the last slice in which it ran; 0 for none. */
    bool is_in_turn;
    bool has_clients; /* It waits for connections or requests, when it has the time. */
    bool is_loop;     /* It waits for many of them at once, so all wait while it is away. */
    bool owns_client; /* It is one of as many threads as its process has clients. */
    bool is_deadlocked;
    bool is_stranded; /* Deadlocked in no circle that can be seen. */
};

/* A look at the holder of a lock, at a moment when another thread waited for it. */
struct sighting {
    int32_t pid; /* The waiter's. */
    name_id lock;
    int32_t holder_tid;
    bool is_watched; /* Else there is no activity. */
    struct activity holder;
};

/* A process's listeners, or its established connections from clients, of one name. */
struct holding {
    int32_t pid;
    name_id on;
    double count;
};

struct scene {
    const struct model *model;
    struct range range;
    int32_t pid; /* The process that is asked about; 0 for all. Chains may lead to the others. */
    double length;
    bool wants_notes; /* Else a rule may spare itself the work of making one. */
    ARRAY(struct scene_thread) threads;
    ARRAY(struct activity) waits;
    ARRAY(struct sighting) sightings;
    struct readings readings;

    ARRAY(struct holding) holdings; /* Left empty where no rule has a use for them. */

    struct wait_keys keys;
    struct map thread_positions, wait_positions;
};

void scene_init(struct scene *scene, const struct model *model, struct range range, int32_t pid);
void scene_free(struct scene *scene);

/* NULL where the thread is not there. */
const struct scene_thread *scene_find(const struct scene *scene, int32_t pid, int32_t tid);
/* What a thread's row says that it is doing. */
struct activity scene_last_activity(const struct scene *scene, const struct scene_thread *thread);
/* What it spent most of its time on. Waiting for a CPU counts as running. */
struct activity scene_usual_activity(const struct scene *scene, const struct scene_thread *thread);
/* Where the threads that are marked, by position, used the CPU. */
struct place scene_cpu_place(const struct scene *scene, const bool *is_chosen);
/* The ":port" or the path of a peer on this machine; "" for any other target. */
struct phrase scene_local_address(const struct scene *scene, name_id on);
/* The watched process that listens there; or 0. */
int32_t scene_server_of(const struct scene *scene, name_id on);
/* "Thread indexer", or "6 threads", to begin a sentence. */
struct phrase scene_name_threads(const struct scene *scene, const struct scene_thread *first,
                                 size_t count);

static inline bool scene_is_about(const struct scene *scene, const struct scene_thread *thread) {
    return !scene->pid || thread->row.task.pid == scene->pid;
}

static inline size_t scene_position(const struct scene *scene, const struct scene_thread *thread) {
    return (size_t)(thread - scene->threads.items);
}

/* A wait for work, as far as the kernel knows; but room in a queue, a place in a pool and a result
 * are awaited in the same ways. */
static inline bool wait_is_on_queue(const struct activity *wait) {
    return wait->awaited == AWAITED_WORK &&
           (wait->state == STATE_COND_WAIT || wait->state == STATE_SEMAPHORE ||
            wait->state == STATE_FUTEX);
}

/* It is woken again and again, so what it waits for moves. */
static inline bool thread_is_lively(const struct scene_thread *thread) {
    return (double)thread->row.switches >= thread->life / SECOND;
}

/* Whether it takes work as that comes, so that whatever holds it up makes somebody wait. */
static inline bool thread_serves(const struct scene_thread *thread) {
    return thread->turns >= 2 || thread->is_in_turn || thread->has_clients;
}
