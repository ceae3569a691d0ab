/* Threads that each wait for the next, round to the first. */
#include "core/findings/chain.h"
#include "core/findings/rules.h"

#include "core/base/numbers.h"

static void report(const struct scene *scene, const struct scene_thread *first, bool *is_told,
                   finding_list *found) {
    const struct model *model = scene->model;
    struct finding finding = {
        FINDING_DEADLOCK,
        .is_problem = true,
        .has_lock_waiters = first->row.state == STATE_LOCK,
        .weight = WEIGHT_STOPPED,
        .range = {-RANGE_END, scene->range.to},
        .place = place_of_stack(model, first->row.stack),
        .target = scene_last_activity(scene, first).on,
        .evidence = {"offcpu", .range = scene->range},
    };
    size_t count = 0;
    bool is_one_state = true;
    finding_say(&finding, "Deadlock: ");
    const struct scene_thread *at = first;
    do {
        struct activity wait = scene_last_activity(scene, at);
        struct place place = place_of_stack(model, wait.stack);
        place.caller = NAME_NONE;
        finding_say(&finding, "%s%s waits %s%s, and so for ",
                    model_text(model, at->row.task.thread), count++ ? ", which" : "",
                    wait_describe(scene, &wait).text, place_clause(model, "in", place).text);
        finding.range.from = MAX(finding.range.from, at->row.since);
        finding.subject += (uint32_t)at->row.task.tid;
        is_one_state &= at->row.state == first->row.state;
        is_told[scene_position(scene, at)] = true;
    } while ((at = chain_blocker(scene, at)) != first);
    finding_say(&finding, count > 1 ? "the first." : "itself.");
    if (waits_are_tagged(model)) {
        finding.evidence.key = is_one_state ? TAG_STATE : TAG_AWAITS;
        finding.evidence.value = is_one_state ? thread_state_name(first->row.state) : AWAITS_ANSWER;
    }
    finding_add_figure(&finding, "threads", (double)count);
    array_push(found, finding);
}

/* A cycle is told from a blocked write if it has one, since the reader is only the victim. */
void rule_deadlock(const struct scene *scene, finding_list *found) {
    bool *is_told = memory_zeroed(scene->threads.count, sizeof *is_told);
    for (int pass = 0; pass < 2; pass++)
        array_each (thread, &scene->threads)
            if (thread->is_deadlocked && !is_told[scene_position(scene, thread)] &&
                scene_is_about(scene, thread) && (pass || thread->row.state == STATE_WRITE))
                report(scene, thread, is_told, found);
    free(is_told);
}
