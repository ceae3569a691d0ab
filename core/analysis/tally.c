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
    array_free(&tally->samples);
    drop_sums(tally);
}

static struct tally_sum *labelled_sum(struct tally *tally, struct label label, stack_id stack) {
    uint64_t key = map_hash(&label, sizeof label) + map_pair(stack, 0);
    for (uint64_t position; (position = map_get(&tally->key_positions, key)); key++) {
        const struct sample *known = &tally->keys.items[position - 1];
        if (known->stack == stack && label_compare(&known->label, &label) == 0)
            return &tally->sums.items[position - 1];
    }
    array_push(&tally->keys, (struct sample){.label = label, .stack = stack});
    array_push(&tally->sums, (struct tally_sum){0});
    map_set(&tally->key_positions, key, tally->keys.count);
    return &array_last(&tally->sums);
}

static inline void add(struct tally *tally, struct label label, stack_id stack, int64_t value,
                       bool is_waiting) {
    struct tally_sum *sum =
        tally->query.by_thread ? labelled_sum(tally, label, stack) : &tally->sums.items[stack];
    sum->value = wrapping_add(sum->value, value);
    if (is_waiting)
        sum->waiting = wrapping_add(sum->waiting, value);
}

struct pass {
    struct tally *tally;
    const struct model *model;
    thread_rows busy; /* Where idle threads are hidden: the others. */
};

static bool is_wanted(const struct pass *pass, struct label label) {
    const struct scope *scope = &pass->tally->query.scope;
    return scope_holds(scope, pass->model, &label) &&
           (!scope->hides_idle || threads_find(&pass->busy, label.pid, label.tid));
}

static void add_track(const struct pass *pass, const struct slice *slice, track_id track,
                      bool subtracts) {
    bool uses_count = pass->tally->query.measure.uses_count;
    bool is_waiting = track == TRACK_OFFCPU || track == TRACK_BLOCK;
    for (struct track_reader reader = slice_track(slice, track); slice_next_label(&reader);) {
        bool wanted = is_wanted(pass, reader.entry.label);
        while (slice_next_entry(&reader)) {
            int64_t value = uses_count ? reader.entry.count : reader.entry.value;
            if (wanted)
                add(pass->tally, reader.entry.label, reader.entry.stack,
                    subtracts ? wrapping_subtract(0, value) : value, is_waiting);
        }
    }
}

/* Adds the slices from one position up to another, or subtracts them where that leads backwards. */
static void add_between(const struct pass *pass, size_t from, size_t to) {
    const struct measure *measure = &pass->tally->query.measure;
    for (size_t i = MIN(from, to); i < MAX(from, to); i++) {
        const struct slice *slice = pass->model->history.slices.items[i];
        add_track(pass, slice, measure->track, to < from);
        if (measure->extra_track)
            add_track(pass, slice, measure->extra_track, to < from);
    }
}

static void add_threads(const struct pass *pass, int64_t time, int64_t each) {
    thread_rows rows = {0};
    threads_alive_at(pass->model, time, &(struct scope){0}, &rows);
    array_each (row, &rows)
        if (is_wanted(pass, row->label))
            add(pass->tally, row->label, row->stack, each, row->state != STATE_RUNNING);
    array_free(&rows);
}

static const char *pattern_text(const struct query *query) {
    return query->scope.matching ? query->scope.matching->text : "";
}

static bool asks_the_same(const struct tally *tally, const struct query *b) {
    const struct query *a = &tally->query;
    return a->measure.track == b->measure.track &&
           a->measure.extra_track == b->measure.extra_track &&
           a->measure.uses_count == b->measure.uses_count && a->by_thread == b->by_thread &&
           a->scope.pid == b->scope.pid && a->scope.tid == b->scope.tid &&
           a->scope.thread == b->scope.thread && !b->scope.hides_idle &&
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

static struct span wanted_span(const struct history *history, const struct query *query) {
    struct span wanted = history_span(history, query->range);
    if (measure_is_state(&query->measure) && !query->as_change)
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
                          const struct query *query) {
    struct span held = held_span(tally, history), wanted = wanted_span(history, query);
    return asks_the_same(tally, query) &&
           2 * (distance(held.first, wanted.first) + distance(held.last, wanted.last)) <
               wanted.last - wanted.first;
}

/* The slices that the sums hold already, after emptying them where that is the shorter way. */
static struct span reusable_span(struct tally *tally, const struct history *history,
                                 const struct query *query, struct span wanted) {
    if (is_head_start(tally, history, query))
        return history_span(history, tally->covered);
    tally->sums.count = tally->keys.count = 0;
    map_clear(&tally->key_positions);
    return (struct span){wanted.first, wanted.first};
}

static void list_samples(struct tally *tally) {
    tally->samples.count = 0;
    for (size_t i = 0; i < tally->sums.count; i++) {
        const struct tally_sum *sum = &tally->sums.items[i];
        if (!sum->value)
            continue;
        struct sample sample =
            tally->query.by_thread ? tally->keys.items[i] : (struct sample){.stack = (stack_id)i};
        sample.value = sum->value;
        sample.waiting = sum->waiting;
        array_push(&tally->samples, sample);
    }
}

void tally_update(struct tally *tally, const struct model *model, const struct query *query) {
    struct span wanted = wanted_span(&model->history, query);
    struct span held = reusable_span(tally, &model->history, query, wanted);
    tally->query = *query;
    snprintf(tally->pattern, sizeof tally->pattern, "%s", pattern_text(query));
    tally->covered = extent(&model->history, wanted);
    /* Labels change when slices merge, so sums that depend on them are made afresh. */
    bool uses_ids = query->by_thread || query->scope.pid || query->scope.tid;
    tally->is_reusable =
        !uses_ids && !query->scope.hides_idle && query->measure.track != TRACK_THREADS;
    if (!query->by_thread)
        array_cover(&tally->sums, model->stacks.links.count);

    struct pass pass = {.tally = tally, .model = model};
    if (query->scope.hides_idle)
        threads_in_range(model, query->range, &query->scope, &pass.busy);
    if (query->measure.track == TRACK_THREADS) {
        add_threads(&pass, query->range.to, 1);
        if (query->as_change)
            add_threads(&pass, query->range.from, -1);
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
                          const struct query *query) {
    size_t at = 0, count = COUNT_OF(shelf->tallies);
    if (is_head_start(tally, &model->history, query))
        return;
    while (at < count && !is_head_start(&shelf->tallies[at], &model->history, query))
        at++;
    if (at == count && !tally->is_reusable)
        return;
    if (at == count)
        at = least_missed(shelf, &model->history);
    struct tally taken = shelf->tallies[at];
    memmove(shelf->tallies + 1, shelf->tallies, at * sizeof taken);
    shelf->tallies[0] = *tally;
    /* Only the sums are worth their room. */
    memset(&shelf->tallies[0].samples, 0, sizeof taken.samples);
    taken.samples = tally->samples;
    *tally = taken;
}

void tally_shelf_free(struct tally_shelf *shelf) {
    for (size_t i = 0; i < COUNT_OF(shelf->tallies); i++)
        tally_free(&shelf->tallies[i]);
}
