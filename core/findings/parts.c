#include "core/findings/parts.h"

#include "core/base/numbers.h"

/* Those that grew most are followed: single sources, and functions that are reached in many ways.
 */
enum { MOST_SOURCES = 4, MOST_FUNCTIONS = 2, MOST_NAMED_SOURCES = 64 };

/* Threads have a name in place of tags, where their creator is not known. */
struct source {
    stack_id stack;
    uint32_t label;
    double change;
};

typedef ARRAY(struct source) source_list;

struct candidate {
    struct source source; /* Its largest. */
    struct place place;
    size_t source_count;
    double change;
    struct curve curve;
};

struct search {
    const struct levels *levels;
    enum level level;
    struct batch batch;
    source_list changes; /* In one slice. */
    ARRAY(struct candidate) candidates;
    struct map members; /* From a source to its candidates, as bits. */
};

static uint64_t key_of(const struct source *source) {
    return map_pair(source->stack, source->label);
}

static void read_thread_changes(struct search *search, const struct slice *slice) {
    slice_unpack(slice, SLICE_THREADS, &search->batch);
    array_each (row, &search->batch.threads) {
        int change = row->born - (row->state == STATE_ENDED);
        if (change && row->task.pid == search->levels->pid)
            array_push(
                &search->changes,
                (struct source){row->created_by, row->created_by ? 0 : row->task.thread, change});
    }
}

static void read_changes(struct search *search, const struct slice *slice) {
    static const track_id tracks[LEVEL_COUNT] = {[LEVEL_HEAP] = TRACK_HEAP,
                                                 [LEVEL_MAPPED] = TRACK_MMAP,
                                                 [LEVEL_PRIVATE] = TRACK_FAULTS_HELD,
                                                 [LEVEL_FDS] = TRACK_FDS};
    search->changes.count = 0;
    if (search->level == LEVEL_THREADS) {
        read_thread_changes(search, slice);
        return;
    }
    track_id track = tracks[search->level];
    struct tag_runs runs = slice_track_tags(slice, track);
    for (struct track_reader reader = slice_track(slice, track); slice_next_task(&reader);)
        while (slice_next_sample(&reader)) {
            const struct sample *sample = &reader.sample;
            struct source source = {sample->stack, 0, (double)sample->value};
            if (track == TRACK_FDS)
                source =
                    (struct source){sample->stack, slice_next_tags(&runs), (double)sample->count};
            if (sample->task.pid == search->levels->pid)
                array_push(&search->changes, source);
        }
}

static int compare_sources(const void *left, const void *right) {
    const struct source *a = left, *b = right;
    return ORDER(b->change, a->change) ?: ORDER(key_of(a), key_of(b));
}

static void rank_sources(struct search *search, struct range range, source_list *sources) {
    const struct history *history = &search->levels->model->history;
    struct span span = history_span(history, range);
    struct map positions = {0};
    for (size_t i = span.first; i < span.last; i++) {
        read_changes(search, history->slices.items[i]);
        array_each (each, &search->changes)
            map_item(&positions, sources, key_of(each), (struct source){each->stack, each->label})
                ->change += each->change;
    }
    map_free(&positions);
    array_sort(sources, compare_sources);
}

static void add_member(struct search *search, struct candidate *candidate,
                       const struct source *source) {
    uint64_t bit = UINT64_C(1) << (candidate - search->candidates.items);
    map_set(&search->members, key_of(source), map_get(&search->members, key_of(source)) | bit);
}

static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    return ORDER(b->change, a->change) ?: ORDER(key_of(&a->source), key_of(&b->source));
}

static void choose_candidates(struct search *search, const source_list *sources, double least) {
    struct place places[MOST_NAMED_SOURCES];
    size_t named = 0;
    struct map positions = {0};
    for (; named < MIN(sources->count, MOST_NAMED_SOURCES) && sources->items[named].change > 0;
         named++) {
        const struct source *source = &sources->items[named];
        places[named] = place_of_stack(search->levels->model, source->stack);
        struct candidate *function =
            map_item(&positions, &search->candidates, places[named].line.function,
                     (struct candidate){*source, places[named]});
        function->source_count++;
        function->change += source->change;
    }
    map_free(&positions);
    array_keep(each, &search->candidates,
               each->place.line.function && each->source_count > 1 && each->change >= least);
    array_sort(&search->candidates, compare_candidates);
    search->candidates.count = MIN(search->candidates.count, MOST_FUNCTIONS);
    array_each (function, &search->candidates)
        for (size_t i = 0; i < named; i++)
            if (places[i].line.function == function->place.line.function)
                add_member(search, function, &sources->items[i]);
    for (size_t i = 0; i < MIN(named, MOST_SOURCES) && sources->items[i].change >= least; i++) {
        array_push(&search->candidates, (struct candidate){sources->items[i], places[i]});
        add_member(search, &array_last(&search->candidates), &sources->items[i]);
    }
}

static void draw_curves(struct search *search, struct range range) {
    const struct history *history = &search->levels->model->history;
    struct span span = history_span(history, range);
    double sums[MOST_SOURCES + MOST_FUNCTIONS] = {0};
    for (size_t i = span.first; i < span.last && search->candidates.count; i++) {
        read_changes(search, history->slices.items[i]);
        array_each (each, &search->changes)
            for (uint64_t bits = map_get(&search->members, key_of(each)); bits; bits &= bits - 1)
                sums[__builtin_ctzll(bits)] += each->change;
        array_each (candidate, &search->candidates)
            array_push(&candidate->curve.points,
                       (struct curve_point){history->slices.items[i]->to,
                                            sums[candidate - search->candidates.items]});
    }
}

static double mean_of(const struct curve *curve, struct range range) {
    double sum = 0, count = 0;
    array_each (point, &curve->points)
        if (point->time >= range.from && point->time <= range.to) {
            sum += point->value;
            count++;
        }
    return sum / MAX(count, 1);
}

/* Else it only takes the place of what another source made. The ends of a whole that swings may lie
 * anywhere, so the means of its halves count too. A steady rise puts half its growth between them.
 */
static bool adds_to_whole(const struct curve *whole, const struct trend *trend) {
    struct range range = trend->range;
    int64_t middle = range.from + range_length(range) / 2;
    double between_halves = mean_of(whole, (struct range){middle, range.to}) -
                            mean_of(whole, (struct range){range.from, middle});
    return between_halves >= trend->growth / 4 ||
           curve_change(whole, range) + curve_deepest_fall(whole, range) / 2 >= trend->growth / 2;
}

static double rise_from_lowest(const struct curve *curve, int64_t from) {
    double lowest = array_last(&curve->points).value;
    array_each (point, &curve->points)
        if (point->time >= from)
            lowest = MIN(lowest, point->value);
    return array_last(&curve->points).value - lowest;
}

bool parts_find_rising(const struct levels *levels, enum level level, double least,
                       struct part *part) {
    struct curve whole = levels_curve(levels, level);
    struct range all = {MAX(levels->parts_from, levels->points.items->time),
                        array_last(&levels->points).time};
    struct range asked = {MAX(all.from, levels->range.from), all.to};
    struct search search = {levels, level};
    source_list sources = {0};
    *part = (struct part){0};
    /* What filled early has no change in the later half. */
    if (rise_from_lowest(&whole, asked.from) >= least / 2)
        rank_sources(&search, (struct range){asked.to - range_length(asked) / 2, asked.to},
                     &sources);
    choose_candidates(&search, &sources, least / 4);
    draw_curves(&search, all);
    array_each (candidate, &search.candidates) {
        struct trend trend;
        candidate->curve.range = levels->range;
        if (trend_find(&candidate->curve, least, &trend) && adds_to_whole(&whole, &trend) &&
            trend.per_second > part->trend.per_second)
            *part =
                (struct part){trend, candidate->place,
                              level == LEVEL_FDS ? (tags_id)candidate->source.label : TAGS_NONE};
        array_free(&candidate->curve.points);
    }
    part->trend.last = levels_last(levels)[level];
    array_free(&whole.points);
    array_free(&sources);
    array_free(&search.candidates);
    array_free(&search.changes);
    map_free(&search.members);
    batch_free(&search.batch);
    return part->trend.per_second > 0;
}
