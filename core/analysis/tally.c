#include "core/analysis/tally.h"

#include "core/analysis/threads.h"
#include "core/base/numbers.h"

#include <stdio.h>

static void drop_sums(struct tally *tally) {
    array_free(&tally->sums);
    array_free(&tally->keys);
    map_free(&tally->key_positions);
    tally->is_reusable = false;
}

void tally_free(struct tally *tally) {
    array_free(&tally->rows);
    drop_sums(tally);
}

static struct tally_sum *labelled_sum(struct tally *tally, struct task task, stack_id stack) {
    uint64_t key = map_hash(&task, sizeof task) + map_pair(stack, 0);
    for (uint64_t position; (position = map_get(&tally->key_positions, key)); key++) {
        const struct tally_row *known = &tally->keys.items[position - 1];
        if (known->stack == stack && task_compare(&known->task, &task) == 0)
            return &tally->sums.items[position - 1];
    }
    array_push(&tally->keys, (struct tally_row){.task = task, .stack = stack});
    array_push(&tally->sums, (struct tally_sum){0});
    map_set(&tally->key_positions, key, tally->keys.count);
    return &array_last(&tally->sums);
}

static inline void add(struct tally *tally, struct task task, stack_id stack, int64_t value,
                       bool is_waiting) {
    struct tally_sum *sum =
        tally->tally_key.by_thread ? labelled_sum(tally, task, stack) : &tally->sums.items[stack];
    sum->value = wrapping_add(sum->value, value);
    if (is_waiting)
        sum->waiting = wrapping_add(sum->waiting, value);
}

struct pass {
    struct tally *tally;
    const struct model *model;
    thread_rows busy; /* Where idle threads are hidden: the others. */
};

static bool is_wanted(const struct pass *pass, struct task task) {
    const struct sample_filter *filter = &pass->tally->tally_key.filter;
    return sample_filter_admits(filter, pass->model, &task) &&
           (!filter->hides_idle || threads_find(&pass->busy, task.pid, task.tid));
}

static void add_track(const struct pass *pass, const struct slice *slice, track_id track,
                      bool subtracts) {
    bool uses_count = pass->tally->tally_key.measure.uses_count;
    bool is_waiting = track == TRACK_OFFCPU || track == TRACK_BLOCK;
    for (struct track_reader reader = slice_track(slice, track); slice_next_task(&reader);) {
        bool wanted = is_wanted(pass, reader.sample.task);
        while (slice_next_sample(&reader)) {
            int64_t value = uses_count ? reader.sample.count : reader.sample.value;
            if (wanted)
                add(pass->tally, reader.sample.task, reader.sample.stack,
                    subtracts ? wrapping_subtract(0, value) : value, is_waiting);
        }
    }
}

/* Adds the slices from one position up to another, or subtracts them where that leads backwards. */
static void add_between(const struct pass *pass, size_t from, size_t to) {
    const struct measure *measure = &pass->tally->tally_key.measure;
    for (size_t i = MIN(from, to); i < MAX(from, to); i++) {
        const struct slice *slice = pass->model->history.slices.items[i];
        add_track(pass, slice, measure->track, to < from);
        if (measure->extra_track)
            add_track(pass, slice, measure->extra_track, to < from);
    }
}

static void add_threads(const struct pass *pass, int64_t time, int64_t each) {
    thread_rows rows = {0};
    threads_alive_at(pass->model, time, &(struct sample_filter){0}, &rows);
    array_each (row, &rows)
        if (is_wanted(pass, row->task))
            add(pass->tally, row->task, row->stack, each, row->state != STATE_RUNNING);
    array_free(&rows);
}

static const char *pattern_text(const struct tally_key *tally_key) {
    return tally_key->filter.matching ? tally_key->filter.matching->text : "";
}

static bool asks_the_same(const struct tally *tally, const struct tally_key *b) {
    const struct tally_key *a = &tally->tally_key;
    return a->measure.track == b->measure.track &&
           a->measure.extra_track == b->measure.extra_track &&
           a->measure.uses_count == b->measure.uses_count && a->by_thread == b->by_thread &&
           a->filter.pid == b->filter.pid && a->filter.tid == b->filter.tid &&
           a->filter.thread == b->filter.thread && !b->filter.hides_idle &&
           strcmp(tally->pattern, pattern_text(b)) == 0;
}

/* The time that a span covers, such that asking for it gives the span back until slices merge. */
static struct range extent(const struct history *history, struct span span) {
    return (struct range){
        span.first ? history->slices.items[span.first - 1]->to : -RANGE_END,
        span.last ? history->slices.items[span.last - 1]->to : -RANGE_END,
    };
}

static size_t distance(size_t a, size_t b) {
    return a > b ? a - b : b - a;
}

static struct span wanted_span(const struct history *history, const struct tally_key *tally_key) {
    struct span wanted = history_span(history, tally_key->range);
    if (measure_is_state(&tally_key->measure) && !tally_key->as_change)
        wanted.first = 0;
    return wanted;
}

/* The slices that the sums stand for; none where merging has blurred their edges. */
static struct span held_span(const struct tally *tally, const struct history *history) {
    struct span held = history_span(history, tally->covered);
    struct range now = extent(history, held);
    bool is_whole = now.from == tally->covered.from && now.to == tally->covered.to;
    return tally->is_reusable && is_whole ? held : (struct span){0, 0};
}

/* Whether the sums are a shorter way to the answer than starting from nothing. */
static bool is_head_start(const struct tally *tally, const struct history *history,
                          const struct tally_key *tally_key) {
    struct span held = held_span(tally, history), wanted = wanted_span(history, tally_key);
    return asks_the_same(tally, tally_key) &&
           2 * (distance(held.first, wanted.first) + distance(held.last, wanted.last)) <
               wanted.last - wanted.first;
}

/* The slices that the sums hold already, after emptying them where that is the shorter way. */
static struct span reusable_span(struct tally *tally, const struct history *history,
                                 const struct tally_key *tally_key, struct span wanted) {
    if (is_head_start(tally, history, tally_key))
        return history_span(history, tally->covered);
    tally->sums.count = tally->keys.count = 0;
    map_clear(&tally->key_positions);
    return (struct span){wanted.first, wanted.first};
}

static void list_samples(struct tally *tally) {
    tally->rows.count = 0;
    for (size_t i = 0; i < tally->sums.count; i++) {
        const struct tally_sum *sum = &tally->sums.items[i];
        if (!sum->value)
            continue;
        struct tally_row row = tally->tally_key.by_thread
                                   ? tally->keys.items[i]
                                   : (struct tally_row){.stack = (stack_id)i};
        row.value = sum->value;
        row.waiting = sum->waiting;
        array_push(&tally->rows, row);
    }
}

void tally_update(struct tally *tally, const struct model *model,
                  const struct tally_key *tally_key) {
    struct span wanted = wanted_span(&model->history, tally_key);
    struct span held = reusable_span(tally, &model->history, tally_key, wanted);
    tally->tally_key = *tally_key;
    snprintf(tally->pattern, sizeof tally->pattern, "%s", pattern_text(tally_key));
    tally->covered = extent(&model->history, wanted);
    /* Labels change when slices merge, so sums that depend on them are made afresh. */
    bool uses_ids = tally_key->by_thread || tally_key->filter.pid || tally_key->filter.tid;
    tally->is_reusable =
        !uses_ids && !tally_key->filter.hides_idle && tally_key->measure.track != TRACK_THREADS;
    if (!tally_key->by_thread)
        array_cover(&tally->sums, model->stacks.links.count);

    struct pass pass = {.tally = tally, .model = model};
    if (tally_key->filter.hides_idle)
        threads_in_range(model, tally_key->range, &tally_key->filter, &pass.busy);
    if (tally_key->measure.track == TRACK_THREADS) {
        add_threads(&pass, tally_key->range.to, 1);
        if (tally_key->as_change)
            add_threads(&pass, tally_key->range.from, -1);
    } else {
        add_between(&pass, wanted.first, held.first);
        add_between(&pass, held.last, wanted.last);
    }
    array_free(&pass.busy);
    list_samples(tally);
    /* With no timeline the range never moves, so the sums are not worth their room. */
    if (!model_has_timeline(model))
        drop_sums(tally);
}

/* The tally that is least worth keeping: quick to add up again, and long unused. */
static size_t least_missed(const struct tally_shelf *shelf, const struct history *history) {
    size_t found = 0, least = SIZE_MAX;
    for (size_t i = 0; i < COUNT_OF(shelf->tallies); i++) {
        struct span held = held_span(&shelf->tallies[i], history);
        size_t worth = (held.last - held.first) / (i + 1);
        if (worth < least) {
            found = i;
            least = worth;
        }
    }
    return found;
}

void tally_shelf_exchange(struct tally_shelf *shelf, struct tally *tally, const struct model *model,
                          const struct tally_key *tally_key) {
    size_t at = 0, count = COUNT_OF(shelf->tallies);
    if (is_head_start(tally, &model->history, tally_key))
        return;
    while (at < count && !is_head_start(&shelf->tallies[at], &model->history, tally_key))
        at++;
    if (at == count && !tally->is_reusable)
        return;
    if (at == count)
        at = least_missed(shelf, &model->history);
    struct tally taken = shelf->tallies[at];
    memmove(shelf->tallies + 1, shelf->tallies, at * sizeof taken);
    shelf->tallies[0] = *tally;
    /* Only the sums are worth their room. */
    memset(&shelf->tallies[0].rows, 0, sizeof taken.rows);
    taken.rows = tally->rows;
    *tally = taken;
}

void tally_shelf_free(struct tally_shelf *shelf) {
    for (size_t i = 0; i < COUNT_OF(shelf->tallies); i++)
        tally_free(&shelf->tallies[i]);
}
