#include "core/analysis/locks.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"

static struct lock_summary *lock_named(struct lock_summaries *summaries, name_id name) {
    return map_item(&summaries->positions, &summaries->locks, name, (struct lock_summary){name});
}

static void add_ended_waits(struct lock_summaries *summaries, const struct model *model,
                            struct range range, const struct sample_filter *filter, bool counts) {
    struct tally *tally = counts ? &summaries->count_tally : &summaries->time_tally;
    struct measure measure = {.track = TRACK_LOCKS, .uses_count = counts, .scale = 1};
    tally_update(tally, model, &(struct tally_key){measure, range, *filter});
    array_each (row, &tally->rows) {
        name_id name = names_find(&model->names, model_leaf_name(model, row->stack));
        struct lock_summary *lock = lock_named(summaries, name);
        int64_t *sum = counts ? &lock->waits : &lock->lost_ns;
        *sum = wrapping_add(*sum, row->value);
    }
}

/* A wait is sampled only when it ends, and one in a deadlock never does. */
static void add_waiter(struct lock_summaries *summaries, const struct thread_row *row,
                       struct range range) {
    struct lock_summary *lock = lock_named(summaries, row->lock);
    int64_t so_far = range.to - CLAMP(row->since, range.from, range.to);
    lock->lost_ns = wrapping_add(lock->lost_ns, rounded((double)so_far * MILLISECOND));
    lock->waits = wrapping_add(lock->waits, 1);
    lock->waiters++;
    if (row->blocked_by) {
        lock->holder_tid = row->blocked_by;
        lock->holder = threads_find(&summaries->alive, row->task.pid, row->blocked_by);
    }
    array_push(&summaries->waiting, *row);
}

void locks_summarize(struct lock_summaries *summaries, const struct model *model,
                     struct range range, const struct sample_filter *filter) {
    struct range covered = history_snap(&model->history, range);
    summaries->locks.count = summaries->waiting.count = 0;
    map_clear(&summaries->positions);
    add_ended_waits(summaries, model, range, filter, false);
    add_ended_waits(summaries, model, range, filter, true);
    threads_alive_at(model, covered.to, &(struct sample_filter){0}, &summaries->alive);
    array_each (row, &summaries->alive)
        if (row->state == STATE_LOCK && sample_filter_admits_thread(filter, model, row))
            add_waiter(summaries, row, covered);
}

const struct lock_summary *locks_find(const struct lock_summaries *summaries, name_id name) {
    uint64_t position = map_get(&summaries->positions, name);
    return position ? &summaries->locks.items[position - 1] : NULL;
}

void locks_free(struct lock_summaries *summaries) {
    array_free(&summaries->locks);
    array_free(&summaries->waiting);
    array_free(&summaries->alive);
    tally_free(&summaries->time_tally);
    tally_free(&summaries->count_tally);
    map_free(&summaries->positions);
}
