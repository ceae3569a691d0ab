#include "core/analysis/tally.h"

#include "core/analysis/threads.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"

#include <stdio.h>

static void drop_sums(struct tally *tally) {
    array_free(&tally->sums);
    array_free(&tally->stack_positions);
    array_free(&tally->places);
    map_free(&tally->positions);
    tally->is_reusable = false;
}

void tally_free(struct tally *tally) {
    array_free(&tally->rows);
    drop_sums(tally);
}

static bool is_by_stack_alone(const struct tally_key *key) {
    return !key->by_task && !key->by_tags;
}

static struct tally_sum *find_sum(struct tally *tally, struct tally_row place) {
    if (!tally->key.by_task)
        place.task = (struct task){0};
    if (!tally->key.by_tags)
        place.tags = TAGS_NONE;
    uint64_t slot = map_hash(&place.task, sizeof place.task) + map_pair(place.stack, place.tags);
    for (uint64_t position; (position = map_get(&tally->positions, slot)); slot++) {
        const struct tally_row *known = &tally->places.items[position - 1];
        if (known->stack == place.stack && known->tags == place.tags &&
            task_compare(&known->task, &place.task) == 0)
            return &tally->sums.items[position - 1];
    }
    array_push(&tally->places, place);
    array_push(&tally->sums, (struct tally_sum){0});
    map_set(&tally->positions, slot, tally->places.count);
    return &array_last(&tally->sums);
}

static inline struct tally_sum *stack_sum(struct tally *tally, stack_id stack) {
    if (stack >= tally->stack_positions.count)
        array_cover(&tally->stack_positions, (size_t)stack + 1);
    uint32_t *position = &tally->stack_positions.items[stack];
    if (!*position) {
        array_push(&tally->sums, (struct tally_sum){0});
        *position = (uint32_t)tally->sums.count;
    }
    return &tally->sums.items[*position - 1];
}

static inline void add(struct tally *tally, struct tally_row place, int64_t value,
                       bool is_waiting) {
    struct tally_sum *sum =
        is_by_stack_alone(&tally->key) ? stack_sum(tally, place.stack) : find_sum(tally, place);
    sum->value = wrapping_add(sum->value, value);
    if (is_waiting)
        sum->waiting = wrapping_add(sum->waiting, value);
}

enum verdict { UNJUDGED, ADMITTED, REFUSED };

struct pass {
    struct tally *tally;
    const struct model *model;
    thread_rows busy;  /* Where idle threads are hidden: the others. */
    uint8_t *verdicts; /* For each set of tags, where the filter has conditions. */
};

static bool wants_task(const struct pass *pass, struct task task) {
    const struct sample_filter *filter = &pass->tally->key.filter;
    return sample_filter_admits(filter, pass->model, &task) &&
           (!filter->hides_idle || threads_find(&pass->busy, task.pid, task.tid));
}

static bool wants_tags(const struct pass *pass, tags_id tags) {
    if (pass->verdicts && pass->verdicts[tags] == UNJUDGED)
        pass->verdicts[tags] =
            tag_filter_admits_tags(pass->tally->key.filter.tags, pass->model, tags) ? ADMITTED
                                                                                    : REFUSED;
    return !pass->verdicts || pass->verdicts[tags] == ADMITTED;
}

/* Inlined twice, so that a sum which ignores tags has a loop without them. */
__attribute__((always_inline)) static inline void add_samples(const struct pass *pass,
                                                              const struct slice *slice,
                                                              track_id track, bool subtracts,
                                                              bool reads_tags) {
    bool uses_count = pass->tally->key.measure.uses_count;
    bool is_waiting = track == TRACK_OFFCPU || track == TRACK_BLOCK;
    struct tag_runs runs = reads_tags ? slice_track_tags(slice, track) : (struct tag_runs){0};
    for (struct track_reader reader = slice_track(slice, track); slice_next_task(&reader);) {
        bool wanted = wants_task(pass, reader.sample.task);
        while (slice_next_sample(&reader)) {
            int64_t value = uses_count ? reader.sample.count : reader.sample.value;
            tags_id tags = reads_tags ? slice_next_tags(&runs) : TAGS_NONE;
            if (wanted && (!reads_tags || wants_tags(pass, tags)))
                add(pass->tally, (struct tally_row){reader.sample.task, reader.sample.stack, tags},
                    subtracts ? wrapping_subtract(0, value) : value, is_waiting);
        }
    }
}

static void add_track(const struct pass *pass, const struct slice *slice, track_id track,
                      bool subtracts) {
    if (pass->verdicts || pass->tally->key.by_tags)
        add_samples(pass, slice, track, subtracts, true);
    else
        add_samples(pass, slice, track, subtracts, false);
}

/* Adds the slices from one position up to another, or subtracts them where that leads backwards. */
static void add_between(const struct pass *pass, size_t from, size_t to) {
    const struct measure *measure = &pass->tally->key.measure;
    for (size_t i = MIN(from, to); i < MAX(from, to); i++) {
        const struct slice *slice = pass->model->history.slices.items[i];
        add_track(pass, slice, measure->track, to < from);
        if (measure->extra_track)
            add_track(pass, slice, measure->extra_track, to < from);
    }
}

static void add_threads(const struct pass *pass, int64_t time, int64_t each) {
    thread_rows rows = {0};
    threads_alive_at(pass->model, time, &pass->tally->key.filter, &rows);
    array_each (row, &rows)
        if (wants_task(pass, row->task))
            add(pass->tally, (struct tally_row){row->task, row->stack, row->tags}, each,
                row->state != STATE_RUNNING);
    array_free(&rows);
}

static const char *pattern_text(const struct tally_key *key) {
    return key->filter.matching ? key->filter.matching->text : "";
}

static bool asks_the_same(const struct tally *tally, const struct tally_key *b) {
    const struct tally_key *a = &tally->key;
    return a->measure.track == b->measure.track &&
           a->measure.extra_track == b->measure.extra_track &&
           a->measure.uses_count == b->measure.uses_count && a->by_task == b->by_task &&
           a->by_tags == b->by_tags && a->filter.pid == b->filter.pid &&
           a->filter.tid == b->filter.tid && a->filter.thread == b->filter.thread &&
           !b->filter.hides_idle && strcmp(tally->pattern, pattern_text(b)) == 0 &&
           tally->tag_conditions == tag_filter_digest(b->filter.tags);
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

static struct span wanted_span(const struct history *history, const struct tally_key *key) {
    struct span wanted = history_span(history, key->range);
    if (measure_is_state(&key->measure) && !key->as_change)
        wanted.first = 0;
    /* A cropped history starts with a slice of no length, which holds the state until then. */
    if (key->as_change && !wanted.first && wanted.last) {
        const struct slice *first = history->slices.items[0];
        wanted.first = first->from > 0 && first->from == first->to;
    }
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
                          const struct tally_key *key) {
    struct span held = held_span(tally, history), wanted = wanted_span(history, key);
    bool is_its_start = tally->is_unfinished && held.first == wanted.first &&
                        held.first < held.last && held.last <= wanted.last;
    size_t work = distance(held.first, wanted.first) + distance(held.last, wanted.last);
    return asks_the_same(tally, key) && (is_its_start || 2 * work < wanted.last - wanted.first);
}

/* The slices that the sums hold already, after emptying them where that is the shorter way. */
static struct span reusable_span(struct tally *tally, const struct history *history,
                                 const struct tally_key *key, struct span wanted) {
    if (is_head_start(tally, history, key))
        return history_span(history, tally->covered);
    tally->sums.count = tally->stack_positions.count = tally->places.count = 0;
    map_clear(&tally->positions);
    return (struct span){wanted.first, wanted.first};
}

static inline int64_t list_row(struct tally *tally, struct tally_row row, size_t sum) {
    row.value = tally->sums.items[sum].value;
    row.waiting = tally->sums.items[sum].waiting;
    if (row.value)
        array_push(&tally->rows, row);
    return row.value;
}

/* Returns whether any is negative. */
static bool list_rows(struct tally *tally) {
    bool has_negative = false;
    tally->rows.count = 0;
    for (stack_id stack = 0; stack < tally->stack_positions.count; stack++) {
        uint32_t position = tally->stack_positions.items[stack];
        if (position)
            has_negative |= list_row(tally, (struct tally_row){.stack = stack}, position - 1) < 0;
    }
    for (size_t i = 0; i < tally->places.count; i++)
        has_negative |= list_row(tally, tally->places.items[i], i) < 0;
    return has_negative;
}

/* The same for rows that differ only in `took`. */
static uint64_t hash_without(const struct tally_row *row, const struct tags *tags, name_id took) {
    uint64_t hash = map_hash(&row->task, sizeof row->task) + row->stack;
    struct tag_list list = tags_list(tags, row->tags);
    array_each (tag, &list)
        hash += tag->key == took ? 0 : map_hash(tag, sizeof *tag);
    return hash;
}

/* The earlier samples of a running turn are moved to a higher class of `took` by pairs that add up
 * to nothing. Where those samples lie before the range, this takes the pairs out again. */
static void cancel_moves(struct tally *tally, const struct model *model) {
    name_id took = names_find(&model->names, TAG_TOOK);
    struct map debts = {0};
    array_each (row, &tally->rows)
        if (row->value < 0) {
            uint64_t key = hash_without(row, &model->tags, took);
            map_set(&debts, key, (map_get(&debts, key) + (uint64_t)magnitude(row->value)) ?: 1);
        }
    for (size_t i = 0; debts.count && i < tally->rows.count; i++) {
        struct tally_row *row = &tally->rows.items[i];
        uint64_t key = hash_without(row, &model->tags, took), debt = map_get(&debts, key);
        if (!debt || row->value < 0)
            continue;
        uint64_t paid = MIN(debt, (uint64_t)row->value);
        row->value -= (int64_t)paid;
        row->waiting = MIN(row->waiting, row->value);
        if (paid < debt)
            map_set(&debts, key, debt - paid);
        else
            map_remove(&debts, key);
    }
    map_free(&debts);
    array_keep(row, &tally->rows, row->value > 0);
}

/* Returns the position that it reached. */
static size_t add_until(const struct pass *pass, size_t from, size_t to, int64_t deadline) {
    for (; deadline != INT64_MAX && from < to; from++) {
        add_between(pass, from, from + 1);
        if (clock_now() > deadline)
            return from + 1;
    }
    add_between(pass, from, to);
    return to;
}

bool tally_add_up(struct tally *tally, const struct model *model, const struct tally_key *key,
                  int64_t deadline) {
    struct span wanted = wanted_span(&model->history, key);
    struct span held = reusable_span(tally, &model->history, key, wanted);
    tally->key = *key;
    snprintf(tally->pattern, sizeof tally->pattern, "%s", pattern_text(key));
    tally->tag_conditions = tag_filter_digest(key->filter.tags);
    /* Short-lived tasks lose their ids when slices merge, so sums that use ids are made afresh. */
    bool uses_ids = key->by_task || key->filter.pid || key->filter.tid ||
                    tag_filter_has_key(key->filter.tags, "pid") ||
                    tag_filter_has_key(key->filter.tags, "tid");
    tally->is_reusable =
        !uses_ids && !key->filter.hides_idle && key->measure.track != TRACK_THREADS;

    struct span reached = wanted;
    struct pass pass = {.tally = tally, .model = model};
    if (tally->tag_conditions)
        pass.verdicts = memory_zeroed(model->tags.ends.count, sizeof *pass.verdicts);
    if (key->filter.hides_idle)
        threads_in_range(model, key->range, &(struct sample_filter){.hides_idle = true},
                         &pass.busy);
    if (key->measure.track == TRACK_THREADS) {
        add_threads(&pass, key->range.to, 1);
        if (key->as_change)
            add_threads(&pass, key->range.from, -1);
    } else {
        add_between(&pass, wanted.first, held.first);
        reached.last = add_until(&pass, held.last, wanted.last, deadline);
    }
    array_free(&pass.busy);
    free(pass.verdicts);
    tally->covered = extent(&model->history, reached);
    tally->is_unfinished = reached.last != wanted.last;
    return !tally->is_unfinished;
}

void tally_update(struct tally *tally, const struct model *model, const struct tally_key *key) {
    tally_add_up(tally, model, key, INT64_MAX);
    if (list_rows(tally) && (key->measure.track == TRACK_CPU || key->measure.track == TRACK_OFFCPU))
        cancel_moves(tally, model);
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
                          const struct tally_key *key) {
    size_t at = 0, count = COUNT_OF(shelf->tallies);
    if (is_head_start(tally, &model->history, key))
        return;
    while (at < count && !is_head_start(&shelf->tallies[at], &model->history, key))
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
