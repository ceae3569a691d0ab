/* Threads that each wait for the next, round to the first; or for a lock that none can let go. */
#include "core/findings/chain.h"
#include "core/findings/rules.h"

#include "core/base/numbers.h"

/* Threads of one name are told apart by their ids. */
static struct phrase name_member(const struct scene *scene, const struct scene_thread *member) {
    const struct task *task = &member->row.task;
    array_each (other, &scene->threads)
        if (other != member && other->is_deadlocked && other->row.task.thread == task->thread)
            return phrase_of("%s %d", model_text(scene->model, task->thread), task->tid);
    return phrase_of("%s", model_text(scene->model, task->thread));
}

/* How the next thread of the circle is in the way. */
static const char *name_relation(const struct scene_thread *waiter) {
    switch (waiter->row.state) {
    case STATE_LOCK:
    case STATE_FILE_LOCK:
        return "Its holder";
    case STATE_WRITE:
        return "Its reader";
    case STATE_JOIN:
        return "That thread";
    case STATE_CHILD_WAIT:
        return "That child";
    default:
        return "Its writer";
    }
}

static struct phrase describe(const struct scene *scene, const struct scene_thread *thread) {
    struct activity wait = scene_last_activity(scene, thread);
    struct place place = place_of_stack(scene->model, wait.stack);
    place.caller = NAME_NONE;
    return phrase_of("waits %s%s", wait_describe(scene, &wait).text,
                     place_clause(scene->model, "in", place).text);
}

static struct finding begin(const struct scene *scene, const struct scene_thread *first) {
    struct finding finding = {
        FINDING_DEADLOCK,
        .is_problem = true,
        .has_lock_waiters = first->row.state == STATE_LOCK,
        .weight = WEIGHT_STOPPED,
        .range = {-RANGE_END, scene->range.to},
        .place = place_of_stack(scene->model, first->row.stack),
        .target = scene_last_activity(scene, first).on,
        .evidence = {"offcpu", NULL, waits_are_tagged(scene->model) ? TAG_STATE : NULL,
                     thread_state_name(first->row.state), .range = scene->range},
    };
    finding_say(&finding, "Deadlock: %s %s", name_member(scene, first).text,
                describe(scene, first).text);
    return finding;
}

static void add_member(const struct scene *scene, const struct scene_thread *member, bool *is_told,
                       struct finding *finding) {
    finding->range.from = MAX(finding->range.from, member->row.since);
    finding->subject += (uint32_t)member->row.task.tid;
    if (finding->evidence.key &&
        strcmp(finding->evidence.value, thread_state_name(member->row.state)) != 0) {
        finding->evidence.key = TAG_AWAITS;
        finding->evidence.value = AWAITS_ANSWER;
    }
    is_told[scene_position(scene, member)] = true;
}

static void report_circle(const struct scene *scene, const struct scene_thread *first,
                          bool *is_told, finding_list *found) {
    struct finding finding = begin(scene, first);
    size_t count = 1;
    const struct scene_thread *at = first;
    add_member(scene, first, is_told, &finding);
    for (const struct scene_thread *next; (next = chain_blocker(scene, at)) != first; at = next) {
        finding_say(&finding, ". %s, %s, %s", name_relation(at), name_member(scene, next).text,
                    describe(scene, next).text);
        add_member(scene, next, is_told, &finding);
        count++;
    }
    if (count == 1)
        finding_say(&finding, ", which it holds itself.");
    else
        finding_say(&finding, ". %s is %s.", name_relation(at), name_member(scene, first).text);
    finding_add_figure(&finding, "threads", (double)count);
    array_push(found, finding);
}

static void report_stranded(const struct scene *scene, const struct scene_thread *first,
                            bool *is_told, finding_list *found) {
    struct finding finding = begin(scene, first);
    const struct scene_thread *other = NULL;
    size_t count = 0;
    array_each (thread, &scene->threads)
        if (thread->is_stranded && thread->row.task.pid == first->row.task.pid) {
            add_member(scene, thread, is_told, &finding);
            other = thread->row.stack != first->row.stack ? thread : other;
            count++;
        }
    if (other)
        finding_say(&finding, ", and %s %s", name_member(scene, other).text,
                    describe(scene, other).text);
    finding_say(&finding, ". Its holder cannot be seen, and no thread of the process still runs.");
    finding_add_figure(&finding, "threads", (double)count);
    array_push(found, finding);
}

/* A circle is told from a blocked write or a lock if it has one, since a reader or a joiner is only
 * the victim. */
void rule_deadlock(const struct scene *scene, finding_list *found) {
    static const enum thread_state firsts[] = {STATE_WRITE, STATE_LOCK, STATE_FILE_LOCK};
    bool *is_told = memory_zeroed(scene->threads.count, sizeof *is_told);
    for (size_t i = 0; i < COUNT_OF(firsts); i++)
        array_each (thread, &scene->threads) {
            if (!thread->is_deadlocked || is_told[scene_position(scene, thread)] ||
                thread->row.state != firsts[i])
                continue;
            size_t count = found->count;
            if (!thread->is_stranded)
                report_circle(scene, thread, is_told, found);
            else if (!thread->row.blocked_by)
                report_stranded(scene, thread, is_told, found);
            bool is_asked_about = false;
            array_each (member, &scene->threads)
                is_asked_about |=
                    is_told[scene_position(scene, member)] && scene_is_about(scene, member);
            found->count = is_asked_about ? found->count : count;
        }
    free(is_told);
}
