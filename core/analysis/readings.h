/* The charts' series over a stretch of history. */
#pragma once

#include "core/model/model.h"

struct readings {
    struct range range;
    int32_t pid;
    int64_t values[SERIES_MAX]; /* A flow's sum, or a level at the end of the range. */
    int32_t fullest_pid;        /* The process that is nearest to its limit on descriptors. */
};

/* A `pid` of 0 is all processes together. Their plain sum of RSS has shared pages many
 * times over: see memory_split.h. */
void readings_of_span(const struct model *model, struct span span, int32_t pid,
                      struct readings *readings);
void readings_of_range(const struct model *model, struct range range, int32_t pid,
                       struct readings *readings);
/* A level as memory_split_level gives it; a flow per second. */
double readings_rate(const struct model *model, const struct readings *readings, series_id series);
