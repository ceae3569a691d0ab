#include "core/findings/chain.h"

#include "core/base/clock.h"
#include "core/base/text.h"

/* Threads are looked at one after another, so a cycle counts only once all of it has stood still.
 * A pipe may have a third party that will yet read it, so it gets longer. With no cycle to show, a
 * sleeper may yet wake and unlock. */
enum { LOCK_SETTLED_MS = 500, OTHER_SETTLED_MS = 2000, STRANDED_MS = 3000 };
/* What is queued for is in use nearly all the time, less the hand-overs. */
static const double IN_USE_LOAD = 0.6;

bool wait_is_on(const struct scene *scene, const struct activity *wait, const char *kind) {
    return text_starts_with(model_text(scene->model, wait->on), kind);
}

bool wait_keeps_client(const struct scene *scene, const struct activity *wait) {
    const struct scene_thread *thread = &scene->threads.items[wait->thread];
    return wait_is_on_queue(wait) && thread->owns_client && thread_is_lively(thread);
}

bool wait_is_for_lock(const struct scene *scene, const struct activity *wait) {
    return wait->state == STATE_LOCK || wait_is_on_queue(wait) ||
           wait_is_on(scene, wait, ON_LOCK) || wait_is_on(scene, wait, ON_SEMAPHORE) ||
           wait_is_on(scene, wait, ON_FUTEX);
}

/* The place follows in every sentence, and need not be said twice. */
static bool is_named_for_its_place(const struct scene *scene, const struct activity *wait) {
    static const char prefix[] = ON_LOCK "taken in ";
    return wait_is_on(scene, wait, prefix) &&
           !strcmp(
               model_text(scene->model, wait->on) + strlen(prefix),
               model_text(scene->model, place_of_stack(scene->model, wait->stack).line.function));
}

struct phrase wait_describe(const struct scene *scene, const struct activity *wait) {
    const char *on = model_text(scene->model, wait->on);
    if (!*on && wait->state == STATE_COND_WAIT)
        return phrase_of("on a condition variable");
    if (!*on)
        return phrase_of("in the state '%s'", thread_state_name(wait->state));
    if (text_starts_with(on, ON_OWN_LOCK) || is_named_for_its_place(scene, wait))
        return phrase_of("for a lock");
    bool is_peer =
        text_starts_with(on, "tcp") || text_starts_with(on, "udp") || text_starts_with(on, "unix");
    const char *words = wait->state == STATE_WRITE     ? "to write to"
                        : wait->state == STATE_CONNECT ? "to connect to"
                        : is_peer                      ? "for a reply from"
                        : text_starts_with(on, "pipe") ? "to read from"
                                                       : "for";
    return phrase_of("%s %.80s", words, on);
}

static bool names_process(const char *on, const char *name) {
    if (text_starts_with(on, "child "))
        return !strcmp(on + strlen("child "), name);
    const char *bracket = strrchr(on, '(');
    return bracket && text_starts_with(bracket + 1, name) &&
           !strcmp(bracket + 1 + strlen(name), ")");
}

/* Whether the target names the thread, or its process. Names are all that a target has, and a
 * process that renames itself goes by its first thread's. */
static bool is_named_by(const struct scene *scene, const struct activity *wait,
                        const struct scene_thread *other) {
    const struct model *model = scene->model;
    const struct task *waiter = &scene->threads.items[wait->thread].row.task;
    const struct task *task = &other->row.task;
    const char *on = model_text(model, wait->on);
    if (text_starts_with(on, "thread "))
        return task->pid == waiter->pid && task->tid != waiter->tid &&
               !strcmp(on + strlen("thread "), model_text(model, task->thread));
    /* Only a blocked write shows that the other end, in the same process, is behind. */
    if (task->pid == waiter->pid && (task->tid == waiter->tid || wait->state != STATE_WRITE))
        return false;
    const struct scene_thread *first = scene_find(scene, task->pid, task->pid);
    return names_process(on, model_text(model, first ? first->row.task.thread : task->process));
}

static bool is_in_chain(const struct chain *chain, size_t thread) {
    for (size_t i = 0; i < chain->count; i++)
        if (chain->waits[i].thread == thread)
            return true;
    return false;
}

static bool waits_in_chain(const struct chain *chain, const struct activity *wait) {
    for (size_t i = 0; i < chain->count; i++)
        if (chain->waits[i].on == wait->on)
            return true;
    return false;
}

/* Marks, by position, the threads that were seen waiting for the clients of a target's port. One
 * that is never free is not seen so, and is known by its turns, or by waking in step with the
 * waiter. */
static void mark_servers(const struct scene *scene, const struct chain *chain, bool *is_marked) {
    const struct activity *last = &chain->waits[chain->count - 1];
    const struct scene_thread *waiter = &scene->threads.items[last->thread];
    int32_t pid = scene_server_of(scene, last->on);
    if (!pid)
        return;
    struct phrase clients = phrase_of("clients of %s", scene_local_address(scene, last->on).text);
    bool is_seen = false;
    array_each (wait, &scene->waits) {
        const char *found = strstr(model_text(scene->model, wait->on), clients.text);
        if (found && strchr(", ", found[strlen(clients.text)]))
            is_seen = is_marked[wait->thread] = true;
    }
    array_each (wait, &scene->waits) {
        const struct scene_thread *other = &scene->threads.items[wait->thread];
        is_marked[wait->thread] |= !is_seen && other->row.task.pid == pid &&
                                   wait->awaited == AWAITED_ANSWER &&
                                   wait->time > other->life / 2 && !waits_in_chain(chain, wait) &&
                                   other->row.switches >= waiter->row.switches / 3;
    }
    array_each (other, &scene->threads)
        is_marked[scene_position(scene, other)] |= !is_seen && other->row.task.pid == pid &&
                                                   thread_serves(other) &&
                                                   other->cpu + other->ready > other->life / 2;
}

/* Of the threads that a target names, the one with the least time to spare. One that only sleeps
 * counts for little, since many a main thread does. */
static bool find_other_end(const struct scene *scene, const struct chain *chain,
                           struct activity *next) {
    const struct scene_thread *busiest = NULL;
    double most = -1;
    bool *serves = memory_zeroed(scene->threads.count, sizeof *serves);
    bool *writes_too = memory_zeroed(scene->threads.count, sizeof *writes_too);
    const struct activity *last = &chain->waits[chain->count - 1];
    mark_servers(scene, chain, serves);
    array_each (wait, &scene->waits)
        writes_too[wait->thread] |= wait->state == STATE_WRITE && last->state == STATE_WRITE &&
                                    wait->on == last->on &&
                                    scene->threads.items[wait->thread].row.task.pid ==
                                        scene->threads.items[last->thread].row.task.pid;
    array_each (other, &scene->threads) {
        size_t position = scene_position(scene, other);
        if (!(serves[position] || is_named_by(scene, last, other)) || writes_too[position] ||
            is_in_chain(chain, position))
            continue;
        bool only_joins = other->row.state == STATE_JOIN || other->row.state == STATE_CHILD_WAIT;
        double busy = other->cpu + other->ready + (only_joins ? 0 : other->held_up / 2) +
                      other->asleep / (other->row.switches > 2 ? 4 : 100);
        if (busy > most) {
            most = busy;
            busiest = other;
        }
    }
    free(serves);
    free(writes_too);
    if (busiest)
        *next = scene_usual_activity(scene, busiest);
    return busiest;
}

static uint64_t kind_of(const struct activity *activity) {
    return map_pair(activity->on, activity->awaited);
}

/* What the lock's holders were most often seen doing. A holder that seems to wait for the same lock
 * was looked at after it had let go. */
static bool find_holder(const struct scene *scene, struct chain *chain, struct activity *next) {
    const struct activity *wait = &chain->waits[chain->count - 1];
    int32_t pid = scene->threads.items[wait->thread].row.task.pid, missing = 0;
    struct map votes = {0};
    uint64_t most = 0, missed = 0;
    array_each (seen, &scene->sightings) {
        if (seen->pid != pid || seen->lock != wait->on)
            continue;
        if (!seen->is_watched) {
            missing = seen->holder_tid;
            missed++;
        } else if (seen->holder.on != wait->on || !wait->on) {
            uint64_t count = map_get(&votes, kind_of(&seen->holder)) + 1;
            map_set(&votes, kind_of(&seen->holder), count);
            if (count > most) {
                most = count;
                *next = seen->holder;
            }
        }
    }
    map_free(&votes);
    if (missed > most) {
        chain->missing_holder = missing;
        return false;
    }
    struct stack_sums stacks = {0};
    array_each (seen, &scene->sightings)
        if (most && seen->pid == pid && seen->lock == wait->on && seen->is_watched &&
            kind_of(&seen->holder) == kind_of(next))
            stack_sums_add(&stacks, seen->holder.stack, 1);
    next->stack = place_take(&stacks, scene->model).stack;
    return most;
}

/* A semaphore, a pool and many a runtime's mutex note no holder. Where the threads that queue for
 * one spend a whole thread's time on something else, that is what they take turns at. A sleep may
 * be a pause between jobs, unless the thread has clients to wait for instead. */
static bool infer_holder(const struct scene *scene, struct chain *chain, struct activity *next) {
    const struct activity *lock = &chain->waits[chain->count - 1];
    if (chain->missing_holder || wait_is_on(scene, lock, ON_OWN_LOCK))
        return false;
    int32_t pid = scene->threads.items[lock->thread].row.task.pid;
    bool *queues = memory_zeroed(scene->threads.count, sizeof *queues);
    array_each (wait, &scene->waits)
        queues[wait->thread] |= scene->threads.items[wait->thread].row.task.pid == pid &&
                                (lock->on ? wait->on == lock->on : wait->stack == lock->stack);
    struct activity most = {lock->thread, STATE_RUNNING, AWAITED_CPU};
    array_each (thread, &scene->threads)
        most.time += queues[scene_position(scene, thread)] ? thread->cpu : 0;
    ARRAY(struct activity) sums = {0};
    struct map positions = {0};
    array_each (wait, &scene->waits) {
        const struct scene_thread *thread = &scene->threads.items[wait->thread];
        if (!queues[wait->thread] || wait_is_for_lock(scene, wait) ||
            !(wait->awaited == AWAITED_ANSWER ||
              (wait->awaited == AWAITED_TIME && (thread->has_clients || thread->owns_client))))
            continue;
        struct activity empty = *wait;
        empty.time = 0;
        struct activity *sum =
            map_item(&positions, &sums, map_pair(wait->on, wait->on ? 0 : wait->stack), empty);
        sum->time += wait->time;
        most = sum->time > most.time ? *sum : most;
    }
    array_free(&sums);
    map_free(&positions);
    free(queues);
    *next = most;
    chain->is_inferred |= most.time >= IN_USE_LOAD * scene->length;
    return most.time >= IN_USE_LOAD * scene->length;
}

/* A child often has its parent's name. Those who queue behind a writer are not its reader. */
static bool is_own_waiter(const struct scene *scene, const struct activity *wait,
                          const struct activity *holder) {
    return wait_is_for_lock(scene, wait) && scene->threads.items[wait->thread].row.task.pid ==
                                                scene->threads.items[holder->thread].row.task.pid;
}

struct chain chain_follow(const struct scene *scene, struct activity wait) {
    struct chain chain = {{wait}, 1};
    for (struct activity next = {0}; chain.count < CHAIN_MAX_WAITS;) {
        if (!(wait_is_for_lock(scene, &chain.waits[chain.count - 1])
                  ? find_holder(scene, &chain, &next) || infer_holder(scene, &chain, &next)
                  : find_other_end(scene, &chain, &next)))
            break;
        if (next.awaited != AWAITED_ANSWER || !next.on) {
            chain.has_end = true;
            chain.end = next;
            break;
        }
        /* It has come full circle, or the other end only waits for this one in its turn. */
        for (size_t i = 0; i < chain.count; i++)
            if (wait_is_for_lock(scene, &next) || scene_server_of(scene, next.on)
                    ? chain.waits[i].on == next.on
                    : !is_own_waiter(scene, &chain.waits[i], &next) &&
                          is_named_by(scene, &next, &scene->threads.items[chain.waits[i].thread]))
                return chain;
        chain.waits[chain.count++] = next;
    }
    return chain;
}

static bool stands_still(const struct scene *scene, const struct scene_thread *thread) {
    int64_t settled = thread->row.state == STATE_LOCK ? LOCK_SETTLED_MS : OTHER_SETTLED_MS;
    return thread->row.since <= scene->range.to - settled &&
           scene_last_activity(scene, thread).awaited == AWAITED_ANSWER;
}

/* A thread that sleeps, joins or waits for a signal is not about to read a pipe. */
static bool is_bystander(const struct scene_thread *thread) {
    enum thread_state state = thread->row.state;
    return state == STATE_ENDED || state == STATE_JOIN || state == STATE_SIGNAL_WAIT ||
           (thread->row.task.tid == thread->row.task.pid && state == STATE_SLEEP);
}

static bool has_not_run_for(const struct scene *scene, const struct scene_thread *thread,
                            int64_t ms) {
    return MAX(thread->ran_at, thread->row.since) <= scene->range.to - ms;
}

/* Idle threads go by their process's name too. Had one of them the other end, it would have read
 * the pipe or used the lock by now. */
static bool is_idle_namesake(const struct scene *scene, const struct scene_thread *waiter,
                             const struct scene_thread *other) {
    return waiter->row.state != STATE_JOIN && has_not_run_for(scene, waiter, OTHER_SETTLED_MS) &&
           other->idle + other->asleep + other->ready > 0.9 * other->life;
}

const struct scene_thread *chain_blocker(const struct scene *scene,
                                         const struct scene_thread *thread) {
    if (thread->row.state == STATE_ENDED || !stands_still(scene, thread))
        return NULL;
    struct activity wait = scene_last_activity(scene, thread);
    const struct scene_thread *found = NULL, *fellow = NULL;
    bool has_idle = false;
    array_each (other, &scene->threads) {
        if (thread->row.state == STATE_LOCK
                ? !thread->row.blocked_by || other->row.task.tid != thread->row.blocked_by
                : other->row.state == STATE_ENDED || !is_named_by(scene, &wait, other))
            continue;
        if (thread->row.state != STATE_LOCK && wait.state != STATE_JOIN && is_bystander(other)) {
            has_idle = true;
        } else if (!stands_still(scene, other)) {
            /* Any of several namesakes may be the one, so none may be at work. */
            if (thread->row.state == STATE_LOCK || !is_idle_namesake(scene, thread, other))
                return NULL;
            has_idle = true;
        } else if (thread->row.state != STATE_LOCK && other->row.state == thread->row.state &&
                   scene_last_activity(scene, other).on == wait.on) {
            fellow = other;
        } else if (!found || other->row.state == STATE_WRITE) {
            found = other;
        }
    }
    /* Two that wait in the same words may write to each other, if nobody else can be meant. */
    return found ?: wait.state == STATE_WRITE && !has_idle ? fellow : NULL;
}

/* Reads and joins alone make no deadlock: names are too vague to prove that both ends match. */
static bool holds_something_back(const struct scene_thread *thread) {
    enum thread_state state = thread->row.state;
    return state == STATE_LOCK || state == STATE_FILE_LOCK || state == STATE_WRITE;
}

/* A reader of a rwlock, a thread that has ended and most runtimes' mutexes leave no holder's id.
 * Where no thread of a process runs, and none waits for anything from outside but a signal to
 * stop, such a lock stays held. */
static void mark_stranded(struct scene *scene) {
    enum { HAS_UNKNOWN_HOLDER = 1, MAY_GO_ON = 2 };
    struct map processes = {0};
    array_each (thread, &scene->threads) {
        if (thread->row.state == STATE_ENDED)
            continue;
        bool is_locked = thread->row.state == STATE_LOCK;
        const struct scene_thread *holder =
            scene_find(scene, thread->row.task.pid, thread->row.blocked_by);
        bool may_go_on = thread->is_deadlocked || !has_not_run_for(scene, thread, STRANDED_MS) ||
                         (is_locked ? thread->row.blocked_by && !holder : !is_bystander(thread));
        uint64_t key = (uint32_t)thread->row.task.pid;
        map_set(&processes, key,
                map_get(&processes, key) | (may_go_on ? MAY_GO_ON : 0) |
                    (is_locked && !thread->row.blocked_by ? HAS_UNKNOWN_HOLDER : 0));
    }
    array_each (thread, &scene->threads)
        if (thread->row.state == STATE_LOCK &&
            map_get(&processes, (uint32_t)thread->row.task.pid) == HAS_UNKNOWN_HOLDER)
            thread->is_deadlocked = thread->is_stranded = true;
    map_free(&processes);
}

bool chain_leads_to_deadlock(const struct scene *scene, const struct chain *chain) {
    array_each (thread, &scene->threads)
        for (size_t i = 0; thread->is_deadlocked && i < chain->count; i++)
            if (scene_last_activity(scene, thread).on == chain->waits[i].on)
                return true;
    return false;
}

void chain_mark_deadlocks(struct scene *scene) {
    size_t *walk_of = memory_zeroed(scene->threads.count, sizeof *walk_of);
    for (size_t walk = 1; walk <= scene->threads.count; walk++) {
        const struct scene_thread *at = &scene->threads.items[walk - 1];
        if (!holds_something_back(at))
            continue;
        for (; at && !walk_of[scene_position(scene, at)]; at = chain_blocker(scene, at))
            walk_of[scene_position(scene, at)] = walk;
        if (!at || walk_of[scene_position(scene, at)] != walk)
            continue;
        bool is_proven = false;
        const struct scene_thread *member = at;
        do
            is_proven |= holds_something_back(member);
        while ((member = chain_blocker(scene, member)) != at);
        for (; is_proven && !at->is_deadlocked; at = chain_blocker(scene, at))
            scene->threads.items[scene_position(scene, at)].is_deadlocked = true;
    }
    free(walk_of);
    mark_stranded(scene);
}
