#include "core/findings/causes.h"

#include "core/base/text.h"

static const char *name_doing(const struct activity *end) {
    return end->awaited == AWAITED_CPU    ? "is busy on the CPU"
           : end->awaited == AWAITED_TIME ? "sleeps"
           : end->awaited == AWAITED_WORK ? "waits for something else"
                                          : "is blocked";
}

static struct place place_of_end(const struct scene *scene, const struct activity *end) {
    if (end->stack || end->awaited != AWAITED_CPU)
        return place_of_stack(scene->model, end->stack);
    struct task task = scene->threads.items[end->thread].row.task;
    struct stack_sums sums = {0};
    stack_sums_add_track(&sums, scene->model, TRACK_CPU, scene->range, task.pid, task.tid);
    return place_take(&sums, scene->model);
}

/* Where the lock was let go while others waited for it, as the probes saw. */
static struct place place_of_unlocks(const struct scene *scene, name_id lock) {
    struct tally tally = {0};
    struct stack_sums sums = {0};
    tally_update(&tally, scene->model,
                 &(struct tally_key){{.track = TRACK_MUTEX}, scene->range, .by_tags = true});
    array_each (row, &tally.rows) {
        name_id on = waits_cause(scene->model, &scene->keys, row->tags).on;
        if (on == lock || !waits_are_tagged(scene->model))
            stack_sums_add(&sums, row->stack, (double)row->value);
    }
    tally_free(&tally);
    return place_take(&sums, scene->model);
}

struct evidence evidence_of_target(const struct scene *scene, name_id on) {
    bool has_tag = on && waits_are_tagged(scene->model);
    return (struct evidence){"offcpu", NULL, has_tag ? TAG_ON : NULL, model_text(scene->model, on),
                             .range = scene->range};
}

static struct evidence evidence_of_activity(const struct scene *scene,
                                            const struct activity *doing) {
    int32_t pid = scene->threads.items[doing->thread].row.task.pid;
    if (doing->awaited == AWAITED_CPU)
        return (struct evidence){"cpu", .pid = pid, .range = scene->range};
    return (struct evidence){"offcpu",
                             NULL,
                             waits_are_tagged(scene->model) ? TAG_STATE : NULL,
                             thread_state_name(doing->state),
                             pid,
                             scene->range};
}

static void tell_holder(const struct scene *scene, const struct chain *chain, bool is_brief,
                        struct finding *finding) {
    const struct model *model = scene->model;
    const struct activity *last = &chain->waits[chain->count - 1];
    struct place unlocks = last->on ? place_of_unlocks(scene, last->on) : (struct place){0};
    if (chain->has_end && !((is_brief || chain->is_inferred) && unlocks.line.function)) {
        struct place place = place_of_end(scene, &chain->end);
        finding->place = place.line.function ? place : finding->place;
        finding_say(finding, " %s %s%s.",
                    chain->is_inferred ? "Meanwhile one of them usually" : "Its holder",
                    name_doing(&chain->end), place_clause(model, "in", place).text);
        /* The mutex profile ends at the unlock, and has nothing that the holder called before. */
        if (unlocks.line.function && unlocks.line.function == place.line.function)
            finding->evidence.type = "mutex";
        else if (place.line.function)
            finding->evidence = evidence_of_activity(scene, &chain->end);
    } else if (unlocks.line.function) {
        finding->place = unlocks;
        finding_say(finding, " It is mostly held%s.", place_clause(model, "by", unlocks).text);
        finding->evidence.type = "mutex";
    } else if (chain->missing_holder) {
        finding_say(finding, " Its holder, thread %d, has ended or is not watched.",
                    chain->missing_holder);
    } else {
        finding_say(finding, " Its holder cannot be seen.");
        if (last->title)
            finding_say(finding, " A waiter's title is '%.80s'.", model_text(model, last->title));
    }
}

/* The target's own words have the name of a process that is not watched. */
static void tell_stranger(const struct scene *scene, const struct activity *wait,
                          struct finding *finding) {
    const char *on = model_text(scene->model, wait->on), *bracket = strrchr(on, '(');
    if (!bracket || !text_ends_with(on, ")") ||
        (wait->state != STATE_FILE_LOCK && wait->state != STATE_WRITE))
        return;
    finding_say(finding, " The process %.*s %s.", (int)strlen(bracket) - 2, bracket + 1,
                wait->state == STATE_WRITE ? "does not read fast enough" : "holds that lock");
}

static enum finding_kind tell_other_end(const struct scene *scene, const struct chain *chain,
                                        struct finding *finding) {
    const struct activity *end = &chain->end, *last = &chain->waits[chain->count - 1];
    bool holds_file = last->state == STATE_FILE_LOCK;
    if (!chain->has_end || (end->awaited == AWAITED_WORK && !holds_file)) {
        tell_stranger(scene, last, finding);
        return FINDING_WAIT;
    }
    const struct task *task = &scene->threads.items[end->thread].row.task;
    struct place place = place_of_end(scene, end);
    bool is_own = task->pid == scene->threads.items[last->thread].row.task.pid;
    finding_say(finding, " %s %s%s %s: it %s%s.", is_own ? "Thread" : "The process",
                model_text(scene->model, task->thread),
                is_own || !task->pid ? "" : phrase_of(" (pid %d)", task->pid).text,
                holds_file ? "holds it" : "sets the pace", name_doing(end),
                place_clause(scene->model, "in", place).text);
    if (end->awaited != AWAITED_CPU || holds_file)
        return FINDING_WAIT;
    finding->evidence = evidence_of_activity(scene, end);
    finding->place = place;
    return FINDING_CPU;
}

enum finding_kind causes_tell(const struct scene *scene, const struct chain *chain, bool is_brief,
                              struct finding *finding) {
    const struct activity *first = chain->waits, *last = &chain->waits[chain->count - 1];
    finding->has_lock_waiters = wait_is_for_lock(scene, first);
    finding->target = last->on;
    finding->evidence = evidence_of_target(scene, last->on);
    if (chain->count > 1) {
        finding->place = place_of_stack(scene->model, last->stack);
        finding_say(finding, " %s waits %s%s.",
                    chain->count > 2            ? "At the end of that chain, a thread"
                    : chain->is_inferred        ? "Meanwhile one of them usually"
                    : finding->has_lock_waiters ? "Its holder"
                                                : "The other end",
                    wait_describe(scene, last).text,
                    place_clause(scene->model, "in", finding->place).text);
    }
    if (!wait_is_for_lock(scene, last))
        return tell_other_end(scene, chain, finding);
    tell_holder(scene, chain, is_brief, finding);
    return FINDING_LOCK;
}
