#include "core/analysis/waits.h"

#include "core/base/numbers.h"

struct wait_keys waits_keys(const struct model *model) {
    const struct names *names = &model->names;
    return (struct wait_keys){names_find(names, TAG_ON), names_find(names, TAG_STATE),
                              names_find(names, TAG_AWAITS)};
}

struct wait_cause waits_cause(const struct model *model, const struct wait_keys *keys,
                              tags_id tags) {
    name_id state = tags_value(&model->tags, tags, keys->state);
    /* A thread that was woken may still have the tags of the wait that is over. */
    if (!strcmp(model_text(model, state), thread_state_name(STATE_RUNNABLE)))
        return (struct wait_cause){NAME_NONE, state, AWAITED_CPU};
    const char *awaits = model_text(model, tags_value(&model->tags, tags, keys->awaits));
    enum awaited awaited = !strcmp(awaits, AWAITS_ANSWER) ? AWAITED_ANSWER
                           : !strcmp(awaits, AWAITS_WORK) ? AWAITED_WORK
                           : !strcmp(awaits, AWAITS_TIME) ? AWAITED_TIME
                                                          : AWAITED_UNKNOWN;
    return (struct wait_cause){tags_value(&model->tags, tags, keys->on), state, awaited};
}

const char *awaited_name(enum awaited awaited) {
    static const char *const names[] = {[AWAITED_ANSWER] = AWAITS_ANSWER,
                                        [AWAITED_CPU] = "CPU",
                                        [AWAITED_UNKNOWN] = "unknown",
                                        [AWAITED_WORK] = AWAITS_WORK,
                                        [AWAITED_TIME] = AWAITS_TIME};
    return names[awaited];
}

bool waits_are_tagged(const struct model *model) {
    struct wait_keys keys = waits_keys(model);
    return tags_find_key(&model->tags, keys.state) || tags_find_key(&model->tags, keys.on);
}

static void add_row(struct wait_summaries *summaries, const struct model *model,
                    const struct tally_row *row, struct wait_cause cause) {
    uint64_t key = map_pair((uint32_t)cause.awaited << 1 | !cause.on, cause.on ?: cause.state);
    struct wait_summary *wait =
        map_item(&summaries->positions, &summaries->waits, key, (struct wait_summary){key, cause});
    wait->time_ns = wrapping_add(wait->time_ns, row->value);
    if (row->value > wait->largest_ns) {
        wait->largest_ns = row->value;
        wait->cause = cause;
    }
    const uint64_t who[] = {key, map_pair((uint32_t)row->task.pid, (uint32_t)row->task.tid),
                            row->task.tid ? NAME_NONE : row->task.thread};
    uint64_t thread = map_hash(who, sizeof who);
    wait->threads += !map_get(&summaries->threads, thread);
    map_set(&summaries->threads, thread, 1);

    int64_t *total = &summaries->totals_ns[awaited_class(cause.awaited)];
    *total = wrapping_add(*total, row->value);
    stack_shares_add(&summaries->stacks, model,
                     (struct stack_share){key, row->stack, row->task, row->value});
}

static int compare_waits(const void *left, const void *right) {
    const struct wait_summary *a = left, *b = right;
    return ORDER(awaited_class(a->cause.awaited), awaited_class(b->cause.awaited))
               ?: ORDER(b->time_ns, a->time_ns)
               ?: ORDER(a->key, b->key);
}

void waits_summarize(struct wait_summaries *summaries, const struct model *model,
                     struct range range, const struct sample_filter *filter,
                     struct selection *stacks) {
    struct wait_keys keys = waits_keys(model);
    summaries->waits.count = 0;
    memset(summaries->totals_ns, 0, sizeof summaries->totals_ns);
    stack_shares_clear(&summaries->stacks);
    map_clear(&summaries->positions);
    map_clear(&summaries->threads);
    if (!waits_are_tagged(model))
        return;
    tally_update(
        &summaries->tally, model,
        &(struct tally_key){
            {.track = TRACK_OFFCPU, .scale = 1}, range, *filter, .by_task = true, .by_tags = true});
    array_each (row, &summaries->tally.rows)
        if (!stacks || selection_admits(stacks, row))
            add_row(summaries, model, row, waits_cause(model, &keys, row->tags));
    stack_shares_rank(&summaries->stacks);
    array_sort(&summaries->waits, compare_waits);
}

void waits_free(struct wait_summaries *summaries) {
    array_free(&summaries->waits);
    stack_shares_free(&summaries->stacks);
    tally_free(&summaries->tally);
    map_free(&summaries->positions);
    map_free(&summaries->threads);
}
