#include "core/analysis/thread_groups.h"

#include "core/analysis/resolver.h"
#include "core/analysis/waits.h"
#include "core/base/numbers.h"

uint64_t thread_key(const struct task *task) {
    return map_pair((uint32_t)task->pid,
                    task->tid ? (uint32_t)task->tid : task->thread | UINT32_C(1) << 31);
}

/* Stacks that differ only in the lines within their functions count as the same. */
static uint64_t hash_functions(const struct model *model, stack_id stack, struct map *known) {
    uint64_t hash = map_get(known, stack);
    if (hash)
        return hash;
    stack_lines lines = {0};
    resolver_list_lines(model, stack, STACK_WHOLE, &lines);
    array_each (line, &lines)
        hash = map_hash((uint64_t[]){hash, (*line)->function}, 2 * sizeof hash);
    array_free(&lines);
    map_set(known, stack, hash | 1);
    return hash | 1;
}

static name_id name_of(const struct model *model, const struct thread_row *row) {
    bool is_first = row->task.tid && row->task.tid == row->task.pid;
    return (is_first ? thread_row_title(model, row) : NAME_NONE) ?: row->task.thread;
}

static uint64_t key_of(const struct model *model, const struct thread_row *row,
                       enum thread_grouping grouping, struct map *known) {
    switch (grouping) {
    case THREADS_BY_STACK:
        return row->state == STATE_ENDED ? 0 : hash_functions(model, row->stack, known);
    case THREADS_BY_CREATOR:
        return hash_functions(model, row->created_by, known);
    case THREADS_BY_NAME:
        return name_of(model, row);
    default:
        return thread_key(&row->task);
    }
}

static void join(struct thread_group *group, const struct thread_group *one) {
    const struct thread_row *row = &one->row;
    struct thread_row sum = group->row;
    bool was_alive = sum.state != STATE_ENDED, is_alive = row->state != STATE_ENDED;
    group->has_mixed_names |= group->name != one->name;
    group->has_mixed_creators |= group->creator.function != one->creator.function;
    group->has_mixed_targets |= group->on && one->on && group->on != one->on;
    if (group->creator.line != one->creator.line)
        group->creator.line = 0;
    thread_row_merge(&sum, row);
    if (is_alive > was_alive || (is_alive == was_alive && row->since < group->row.since)) {
        group->row = *row;
        group->name = one->name;
        group->in = one->in;
        group->on = one->on;
    }
    group->row.cpu_ns = sum.cpu_ns;
    group->row.runnable_ns = sum.runnable_ns;
    group->row.switches = sum.switches;
    group->row.faults = sum.faults;
}

static bool matches(const struct model *model, const struct thread_row *row, name_id on,
                    const struct pattern *search, struct map *verdicts) {
    if ((on && pattern_matches(search, model_text(model, on))) ||
        pattern_matches(search, model_text(model, row->task.thread)) ||
        pattern_matches(search, model_text(model, name_of(model, row))) ||
        pattern_matches(search, thread_state_name(row->state)))
        return true;
    if (!map_get(verdicts, row->stack))
        map_set(verdicts, row->stack, 1 + stack_summary_matches(model, row->stack, search));
    return map_get(verdicts, row->stack) > 1;
}

/* A running thread's stack changes with each look, so it is not held against the others. */
static void summarize_stacks(const struct model *model, const thread_rows *rows,
                             struct stack_summaries *waits, struct stack_summaries *creations) {
    array_each (row, rows) {
        if (!thread_state_wants_cpu(row->state) && row->state != STATE_ENDED)
            stack_summaries_add(waits, model, row->stack);
        stack_summaries_add(creations, model, row->created_by);
    }
    stack_summaries_tell_apart(waits);
    stack_summaries_tell_apart(creations);
}

void thread_groups_update(struct thread_groups *threads, const struct model *model,
                          struct range range, const struct sample_filter *filter,
                          enum thread_grouping grouping, const struct pattern *search) {
    struct map positions = {0}, hashes = {0}, verdicts = {0};
    struct stack_summaries waits = {0}, creations = {.compares_lines = true};
    struct wait_keys keys = waits_keys(model);
    threads_in_range(model, range, filter, &threads->rows);
    summarize_stacks(model, &threads->rows, &waits, &creations);
    threads->groups.count = threads->group_of_row.count = 0;
    memset(threads->state_counts, 0, sizeof threads->state_counts);
    array_each (row, &threads->rows) {
        threads->state_counts[row->state]++;
        array_push(&threads->group_of_row, 0);
        bool is_waiting = row->state != STATE_ENDED && !thread_state_wants_cpu(row->state);
        name_id on = is_waiting ? waits_cause(model, &keys, row->tags).on : NAME_NONE;
        if (pattern_is_set(search) && !matches(model, row, on, search, &verdicts))
            continue;
        uint64_t key = key_of(model, row, grouping, &hashes);
        struct thread_group one = {*row,
                                   0,
                                   key,
                                   stack_summaries_get(&waits, model, row->stack),
                                   stack_summaries_get(&creations, model, row->created_by),
                                   .name = name_of(model, row),
                                   .on = on};
        threads->has_titles |= one.name != row->task.thread;
        struct thread_group *group = map_item(&positions, &threads->groups, key, one);
        if (group->count)
            join(group, &one);
        group->count = wrapping_add(group->count, MAX(row->folded, 1));
        array_last(&threads->group_of_row) = map_get(&positions, key);
    }
    map_free(&positions);
    map_free(&hashes);
    map_free(&verdicts);
    stack_summaries_free(&waits);
    stack_summaries_free(&creations);
}

void thread_groups_free(struct thread_groups *threads) {
    array_free(&threads->rows);
    array_free(&threads->groups);
    array_free(&threads->group_of_row);
}

static int compare_creators(const void *left, const void *right) {
    const struct creator *a = left, *b = right;
    return ORDER(b->count, a->count) ?: ORDER(a->stack, b->stack);
}

void thread_groups_creators(const struct thread_groups *threads, const struct model *model,
                            const struct thread_group *group, creators *found) {
    struct map positions = {0}, hashes = {0};
    for (size_t i = 0; i < threads->rows.count; i++) {
        const struct thread_row *row = &threads->rows.items[i];
        if (threads->group_of_row.items[i] != (size_t)(group - threads->groups.items) + 1)
            continue;
        struct creator *creator =
            map_item(&positions, found, hash_functions(model, row->created_by, &hashes),
                     (struct creator){row->created_by});
        creator->count = wrapping_add(creator->count, MAX(row->folded, 1));
    }
    array_sort(found, compare_creators);
    map_free(&positions);
    map_free(&hashes);
}
