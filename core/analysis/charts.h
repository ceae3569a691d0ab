/* The charts there are, and what their lines are made of. */
#pragma once

#include "core/analysis/readings.h"

enum { CHART_MAX_LINES = 4 };

enum chart_id {
    CHART_CPU,
    CHART_MEMORY,
    CHART_THREADS,
    CHART_PAUSES, /* Those that the program reports. */
    CHART_CPU_WAIT,
    CHART_DISK_WAIT,
    CHART_TURNS, /* Its readings need slow_turns_chart. */
    CHART_MEMORY_USE,
    CHART_RESIDENT,
    CHART_ALLOCATION,
    CHART_MEMORY_LIMIT,
    CHART_CPU_QUOTA,
    CHART_SWAP,
    CHART_HUGE_PAGES,
    CHART_DESCRIPTORS,
    CHART_SAMPLES,
    CHART_COST,
    CHART_BUILTIN_COUNT,
    /* From SERIES_FIRST_CUSTOM on, a chart has the id of the program's gauge or counter. */
};

/* SCALE_LATENCY is logarithmic, since a slow turn is often a thousand times the median. */
enum chart_scale { SCALE_CORES, SCALE_BYTES, SCALE_COUNT, SCALE_TIME, SCALE_LATENCY };

struct chart_line {
    const char *label;
    struct {
        series_id series;
        int sign; /* 0 past the last term. */
    } terms[3];
    bool needs_probes;
    series_id older; /* Stands in where the model is too old to have the first term; 0 for none. */
    bool is_ceiling; /* It is drawn only once the first line, which it bounds, comes near it. */
    enum turn_figure figure; /* In place of the terms. */
};

struct chart_kind {
    const char *title;
    enum chart_scale scale;
    bool is_rate;
    double least_top; /* So that noise near zero does not fill the chart. */
    struct chart_line lines[CHART_MAX_LINES];
    int line_count;
};

typedef ARRAY(struct readings) reading_list;

/* Whether a built-in chart has anything to show: a limit's only where there is one, and so on. */
bool chart_applies(const struct model *model, enum chart_id chart);
/* Leaves out the lines that the model cannot have. */
struct chart_kind chart_kind_of(const struct model *model, int chart);
/* A line as a collector of this version has it. */
const struct chart_line *chart_builtin_line(enum chart_id chart, int line);
/* The chart that goes with a profile, which may be NULL. */
int chart_for_profile(const struct model *model, const struct profile *profile);
double chart_line_value(const struct model *model, const struct chart_line *line,
                        const struct readings *readings);
/* The readings of each slice that touches the range. */
void chart_read_slices(const struct model *model, struct range range, int32_t pid,
                       reading_list *list);

/* Which of `count` equal steps along the axis a range touches. */
struct span chart_columns(struct range axis, struct range range, int count);
