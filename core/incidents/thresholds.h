/* Holds the user's conditions against the charts, once a second. */
#pragma once

#include "core/analysis/charts.h"
#include "core/base/error.h"
#include "core/incidents/incident.h"
#include "probes/protocol/conditions.h"

struct threshold {
    const struct chart_line_name *line; /* NULL for a gauge or a counter. */
    int64_t held_ms;                    /* For how long it has held, without a break. */
    int64_t met_at;                     /* When it last held, since its incident; 0 for none. */
};

struct thresholds {
    struct conditions conditions;
    struct threshold states[CONDITIONS_MAX];
    int64_t checked_to;
};

struct chart_line_name {
    const char *name;
    enum chart_id chart;
    int line;
};

/* Ends with a row that has no name. */
extern const struct chart_line_name chart_line_names[];

/* A NULL list has no conditions. It refuses those that need probes which the host lacks. */
bool thresholds_init(struct thresholds *thresholds, const char *list, bool has_probes,
                     struct error *error);
/* Adds an incident for each condition that has just come to be met. Call it after each tick. */
void thresholds_check(struct thresholds *thresholds, const struct model *model,
                      incident_list *begun);
