/* Whether an amount keeps rising, as opposed to filling up, wandering, or coming and going. */
#pragma once

#include "core/findings/place.h"

struct curve_point {
    int64_t time;
    double value;
};

struct curve {
    ARRAY(struct curve_point) points;
    /* What is asked about. Earlier points only show what is usual; and the longer it is, the longer
     * a rise has to last. */
    struct range range;
};

struct trend {
    struct range range;
    /* From an early trough to a late one: what comes and goes adds least to a change over this. */
    struct range troughs;
    double growth, per_second, last;
    double noise; /* About how far the curve would wander in that time by chance. */
};

/* Finds the longest stretch, up to the last point, over which the curve has risen steadily by
 * `least` or more, and is rising still. */
bool trend_find(const struct curve *curve, double least, struct trend *trend);
double curve_change(const struct curve *curve, struct range range);
/* The most that it lost from any point in the range to a later one. */
double curve_deepest_fall(const struct curve *curve, struct range range);
/* "3.5 a second" or "12.0 an hour", for things that are counted. */
struct phrase trend_tell_pace(const struct trend *trend);
