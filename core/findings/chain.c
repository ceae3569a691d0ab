#include "core/findings/chain.h"

#include "core/base/text.h"
#include "core/model/lock_targets.h"

/* Threads are looked at one after another, so a cycle counts only once all of it has stood still.
 * A pipe may have a third party that will yet read it, so it gets longer. */
enum { LOCK_SETTLED_MS = 500, OTHER_SETTLED_MS = 2000 };

bool wait_is_for_lock(const struct scene *scene, const struct activity *wait) {
    const char *on = model_text(scene->model, wait->on);
    return wait->state == STATE_LOCK || text_starts_with(on, ON_LOCK) ||
           text_starts_with(on, ON_SEMAPHORE) || text_starts_with(on, ON_FUTEX);
}

struct phrase wait_describe(const struct scene *scene, const struct activity *wait) {
    const char *on = model_text(scene->model, wait->on);
    if (!*on)
        return phrase_of("in the state '%s'", thread_state_name(wait->state));
    if (text_starts_with(on, ON_LOCK "in "))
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

/* Of the threads that a target names, the one with the least time to spare. One that only sleeps
 * counts for little, since many a main thread does. */
static bool find_other_end(const struct scene *scene, const struct chain *chain,
                           struct activity *next) {
    const struct scene_thread *busiest = NULL;
    double most = -1;
    array_each (other, &scene->threads) {
        if (!is_named_by(scene, &chain->waits[chain->count - 1], other) ||
            is_in_chain(chain, scene_position(scene, other)))
            continue;
        bool only_joins = other->row.state == STATE_JOIN || other->row.state == STATE_CHILD_WAIT;
        double busy = other->cpu + other->ready + (only_joins ? 0 : other->held_up / 2) +
                      other->asleep / (other->row.switches > 2 ? 4 : 100);
        if (busy > most) {
            most = busy;
            busiest = other;
        }
    }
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

struct chain chain_follow(const struct scene *scene, struct activity wait) {
    struct chain chain = {{wait}, 1};
    for (struct activity next = {0}; chain.count < CHAIN_MAX_WAITS;) {
        if (!(wait_is_for_lock(scene, &chain.waits[chain.count - 1])
                  ? find_holder(scene, &chain, &next)
                  : find_other_end(scene, &chain, &next)))
            break;
        if (next.awaited != AWAITED_ANSWER || !next.on) {
            chain.has_end = true;
            chain.end = next;
            break;
        }
        /* It has come full circle, or the other end only waits for this one in its turn. */
        for (size_t i = 0; i < chain.count; i++)
            if (wait_is_for_lock(scene, &next)
                    ? chain.waits[i].on == next.on
                    : is_named_by(scene, &next, &scene->threads.items[chain.waits[i].thread]))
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

const struct scene_thread *chain_blocker(const struct scene *scene,
                                         const struct scene_thread *thread) {
    if (thread->row.state == STATE_ENDED || !stands_still(scene, thread))
        return NULL;
    struct activity wait = scene_last_activity(scene, thread);
    const struct scene_thread *found = NULL;
    array_each (other, &scene->threads) {
        if (thread->row.state == STATE_LOCK
                ? !thread->row.blocked_by || other->row.task.tid != thread->row.blocked_by
                : other->row.state == STATE_ENDED || !is_named_by(scene, &wait, other) ||
                      (wait.state != STATE_JOIN && is_bystander(other)))
            continue;
        /* Any of several namesakes may be the one, so all must be stuck. */
        if (!stands_still(scene, other))
            return NULL;
        if (!found || other->row.state == STATE_WRITE)
            found = other;
    }
    return found;
}

/* Reads and joins alone make no deadlock: names are too vague to prove that both ends match. */
static bool holds_something_back(const struct scene_thread *thread) {
    enum thread_state state = thread->row.state;
    return state == STATE_LOCK || state == STATE_FILE_LOCK || state == STATE_WRITE;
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
}
