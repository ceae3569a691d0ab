/* The charts' series over a stretch of history. */
#pragma once

#include "core/analysis/process_summary.h"

enum turn_figure { TURN_NO_FIGURE, TURN_MAX, TURN_P99, TURN_P50, TURN_FIGURE_COUNT };

struct readings {
    struct range range;
    int32_t pid;
    int64_t values[SERIES_MAX]; /* A flow's sum, or a level at the end of the range. */
    int32_t fullest_pid;        /* The process that is nearest to its limit on descriptors. */
    int64_t turn_ns[TURN_FIGURE_COUNT]; /* Only slow_turns_chart sets these; 0 for no turn. */
};

/* A `pid` of 0 is all processes together. Their plain sum of RSS has shared pages many
 * times over: see memory_split.h. */
void readings_of_span(const struct model *model, struct span span, int32_t pid,
                      struct readings *readings);
void readings_of_processes(const struct model *model, struct span span,
                           const struct process_choice *processes, struct readings *readings);
void readings_of_range(const struct model *model, struct range range, int32_t pid,
                       struct readings *readings);
/* A level as memory_split_level gives it; a flow per second. */
double readings_rate(const struct model *model, const struct readings *readings, series_id series);
