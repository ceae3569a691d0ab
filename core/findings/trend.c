#include "core/findings/trend.h"

#include "core/base/numbers.h"

#include <math.h>

/* A shorter rise is a burst. In a long range more bursts happen, so it must last a fifth of that;
 * but half a minute is always enough. */
enum { LEAST_MS = 3500, LEAST_PART_OF_RANGE = 5, ENOUGH_MS = 30 * 1000 };
/* A process takes its working memory and starts its threads at once. */
enum { START_MS = 1000 };
enum { PARTS = 4, NOISE_CELLS = 48 };
/* Each part must add this share of an even step. Less is a jump with a plateau beside it. */
static const double LEAST_STEP = 0.4;
/* A cache fills ever more slowly as its hits grow, and a leak keeps its pace. These bound the later
 * half's pace over the earlier's: in any rise; in one that is slower in each part than in the one
 * before; and in one that is the tail of a longer rise. */
static const double LEAST_LATE_PACE = 0.6, LEAST_SLOWING_PACE = 0.75, LEAST_TAIL_PACE = 0.9;
/* A rise is no accident if it is this many times the noise; or if the paces between its troughs
 * differ by no more than this share, as they do under a load that swings widely. */
static const double LEAST_TIMES_NOISE = 3.5, MOST_PACE_SPREAD = 0.25;

/* Points from `first` up to and including `last`. */
struct stretch {
    const struct curve_point *first, *last;
};

static const struct curve_point *point_at(const struct curve *curve, int64_t time) {
    size_t at = array_count_leading(point, &curve->points, point->time < time);
    return &curve->points.items[MIN(at, curve->points.count - 1)];
}

static double length_of(struct stretch stretch) {
    return (double)(stretch.last->time - stretch.first->time);
}

static double pace_between(const struct curve_point *early, const struct curve_point *late) {
    return (late->value - early->value) / (double)MAX(late->time - early->time, 1);
}

static size_t cell_of(struct stretch stretch, const struct curve_point *point, int64_t cells) {
    return (size_t)((point->time - stretch.first->time) * cells /
                    (stretch.last->time - stretch.first->time + 1));
}

double curve_change(const struct curve *curve, struct range range) {
    return point_at(curve, range.to)->value - point_at(curve, range.from)->value;
}

double curve_deepest_fall(const struct curve *curve, struct range range) {
    double high = -INFINITY, deepest = 0;
    for (const struct curve_point *point = point_at(curve, range.from),
                                  *last = point_at(curve, range.to);
         point <= last; point++) {
        high = MAX(high, point->value);
        deepest = MAX(deepest, high - point->value);
    }
    return deepest;
}

/* The point of each part that lies furthest below a line of that slope. Bursts that are given back
 * again do not move these. False where a part has no point. */
static bool find_troughs(struct stretch stretch, double slope,
                         const struct curve_point *troughs[PARTS]) {
    memset(troughs, 0, PARTS * sizeof(const struct curve_point *));
    for (const struct curve_point *point = stretch.first; point <= stretch.last; point++) {
        const struct curve_point **trough = &troughs[cell_of(stretch, point, PARTS)];
        if (!*trough || pace_between(*trough, point) < slope)
            *trough = point;
    }
    for (size_t i = 0; i < PARTS; i++)
        if (!troughs[i])
            return false;
    return true;
}

/* Chance moves a level up as much as down, and a leak only up. So the falls measure the chance.
 * Each point counts as the lower of two, which takes out the briefest bursts. */
static double noise_of(struct stretch stretch) {
    double squares = 0, before = stretch.first->value;
    for (const struct curve_point *point = stretch.first + 1; point <= stretch.last; point++) {
        if (point < stretch.last &&
            cell_of(stretch, point, NOISE_CELLS) == cell_of(stretch, point + 1, NOISE_CELLS))
            continue;
        double value = MIN(point[-1].value, point->value), fall = MAX(before - value, 0);
        squares += fall * fall;
        before = value;
    }
    return sqrt(2 * squares);
}

static bool are_in_line(const struct curve_point *const troughs[PARTS]) {
    double pace = pace_between(troughs[0], troughs[PARTS - 1]);
    for (size_t i = 1; i < PARTS; i++)
        if (fabs(pace_between(troughs[i - 1], troughs[i]) - pace) > MOST_PACE_SPREAD * pace)
            return false;
    return true;
}

/* Whether the last new high is no further back than the pauses between earlier ones would explain.
 * A burst that towers over the last part is no high. */
static bool is_still_rising(struct stretch stretch, double least_step) {
    double top = -INFINITY;
    for (const struct curve_point *point = stretch.last;
         cell_of(stretch, point, PARTS) == PARTS - 1; point--)
        top = MAX(top, point->value);
    const struct curve_point *high = stretch.first;
    double ceiling = top + (top - stretch.first->value) / 2;
    int64_t longest = 0;
    for (const struct curve_point *point = high; point <= stretch.last; point++)
        if (point->value > high->value + least_step && point->value <= ceiling) {
            longest = MAX(longest, point->time - high->time);
            high = point;
        }
    return stretch.last->time - high->time <= 2 * longest;
}

/* Whether an earlier rise went about as high, lasted about as long, and was given back. */
static bool has_been_here(const struct curve *curve, struct stretch stretch, double base,
                          double growth) {
    const struct curve_point *point = stretch.first;
    double peak = -INFINITY, time_above = 0;
    for (; point > curve->points.items; point--)
        if (point->value > base + growth / 3) {
            peak = MAX(peak, point->value);
            time_above += (double)(point->time - point[-1].time);
        }
    return peak >= base + growth * 2 / 3 && time_above >= length_of(stretch) / 3;
}

/* Any smooth curve looks straight near its end. So the tail of a longer rise must be a
 * good part of it. */
static bool keeps_its_pace(const struct curve *curve, struct stretch stretch, bool is_whole,
                           const struct curve_point *const floors[PARTS]) {
    double early = pace_between(floors[0], floors[2]), late = pace_between(floors[2], stretch.last);
    int64_t from = stretch.first->time, length = stretch.last->time - from;
    const struct curve_point *before = point_at(curve, MAX(from - 2 * length, curve->range.from));
    if (!is_whole && pace_between(before, floors[0]) > early / 2)
        return late >= LEAST_TAIL_PACE * early &&
               3 * length >= stretch.last->time - MAX(curve->points.items->time, curve->range.from);
    bool is_slowing = pace_between(floors[0], floors[1]) > pace_between(floors[1], floors[2]) &&
                      pace_between(floors[1], floors[2]) > pace_between(floors[2], floors[3]) &&
                      pace_between(floors[2], floors[3]) > pace_between(floors[3], stretch.last);
    return late >= (is_slowing ? LEAST_SLOWING_PACE : LEAST_LATE_PACE) * early;
}

static bool rises(const struct curve *curve, struct stretch stretch, bool is_whole, double least,
                  struct trend *trend) {
    const struct curve_point *floors[PARTS], *troughs[PARTS];
    if (!find_troughs(stretch, 0, floors))
        return false;
    double step = (floors[PARTS - 1]->value - floors[0]->value) / (PARTS - 1);
    for (size_t i = 1; i < PARTS; i++)
        if (step <= 0 || floors[i]->value - floors[i - 1]->value < LEAST_STEP * step)
            return false;
    if (!find_troughs(stretch, PARTS * step / length_of(stretch), troughs))
        return false;
    double pace = pace_between(troughs[0], troughs[PARTS - 1]), growth = pace * length_of(stretch);
    double noise = noise_of(stretch);
    if (growth < least || (growth < LEAST_TIMES_NOISE * noise && !are_in_line(troughs)) ||
        !keeps_its_pace(curve, stretch, is_whole, floors) ||
        !is_still_rising(stretch, growth / 100) ||
        has_been_here(curve, stretch, floors[0]->value, stretch.last->value - floors[0]->value))
        return false;
    *trend = (struct trend){{stretch.first->time, stretch.last->time},
                            {troughs[0]->time, troughs[PARTS - 1]->time},
                            growth,
                            pace * 1000,
                            stretch.last->value,
                            noise};
    return true;
}

bool trend_find(const struct curve *curve, double least, struct trend *trend) {
    if (!curve->points.count)
        return false;
    const struct curve_point *last = &array_last(&curve->points);
    int64_t whole = last->time - point_at(curve, curve->range.from)->time - START_MS;
    int64_t shortest = CLAMP(range_length(curve->range) / LEAST_PART_OF_RANGE, LEAST_MS, ENOUGH_MS);
    for (int64_t length = whole; length >= shortest; length = length * 4 / 5)
        if (rises(curve, (struct stretch){point_at(curve, last->time - length), last},
                  length == whole, least, trend))
            return true;
    return false;
}

struct phrase trend_tell_pace(const struct trend *trend) {
    double pace = trend->per_second;
    return pace >= 1        ? phrase_of("%.1f a second", pace)
           : pace * 60 >= 1 ? phrase_of("%.1f a minute", pace * 60)
                            : phrase_of("%.1f an hour", pace * 3600);
}
