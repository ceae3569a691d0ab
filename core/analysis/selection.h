/* The answer to "what is shown": a profile over a range, filtered, as paths of functions. Every
 * view, report and saved file is made from one. Keep it between updates, which are then cheap. */
#pragma once

#include "core/analysis/resolver.h"
#include "core/analysis/tally.h"
#include "core/base/units.h"

#include <wchar.h>

/* One profile of one model, over a range. */
struct dataset {
    const struct model *model;
    const struct profile *profile;
    size_t measure;
    struct range range;
    const char *asked_as; /* The type that dataset_choose was given, not copied; or NULL. */
};

/* How the user wants a base scaled. */
enum scale_choice { SCALE_AUTO, SCALE_NONE, SCALE_DURATION, SCALE_TOTAL };

struct query {
    struct dataset dataset;
    struct dataset base; /* What to compare with; no model for none. */
    struct sample_filter filter;
    const struct pattern *focus,
        *hide;             /* Keep, or drop, the stacks with a function that matches. */
    const char *group_key; /* Puts its value at the root of each path; NULL for none. */
    bool hides_inlined, folds_runtime, shows_interpreter;
    bool as_change; /* See struct tally_key. */
    enum scale_choice scale;
    /* The base is the ordinary turns: those that the filter's `slower_than` leaves out. */
    bool is_against_ordinary;
    bool inverted; /* Trees grow from the leaves. */
    /* Keeps only paths that start so, in the direction of the tree. */
    const char *const *zoom;
    size_t zoom_depth;
};

static inline enum stack_form query_stack_form(const struct query *query) {
    return stack_form_of(query->hides_inlined, query->folds_runtime, query->shows_interpreter);
}

struct path {
    const function_id *functions; /* Root first. */
    uint32_t depth;
    function_id group; /* 0 without grouping. */
    stack_id stack;    /* In the base's model where `is_base`. */
    bool is_base;
    int64_t value; /* A base's is already scaled to be comparable. */
    int64_t waiting;
};

enum base_scaling { BASE_AS_IS, BASE_BY_DURATION, BASE_BY_TOTAL, BASE_WHOLE_RUNS, BASE_BY_RUNS };

struct selection_side {
    struct tally tally;
    struct tally_shelf shelf;
    struct resolver resolver;
};

struct selection {
    struct query query;
    ARRAY(struct path) paths; /* Several may have the same functions. */
    struct names functions;
    int64_t total, base_total; /* Sums of magnitudes, as pprof has them. */
    int64_t unfiltered_total;  /* Before focus, hide and zoom. */
    struct range covered;      /* The time that the paths really stand for. */
    enum base_scaling scaling;
    double base_factor; /* What the base's stored numbers were multiplied by. */

    struct selection_side sides[2];
    ARRAY(uint8_t) verdicts, site_roles; /* By function. */
    char judged_by[2][PATTERN_MAX_BYTES + 1];
};

void selection_init(struct selection *selection);
void selection_update(struct selection *selection, const struct query *query);
/* Brings the sums for a dataset of the last update's model up to date, for a later update.
 * Returns false where the deadline came first. */
bool selection_keep_warm(struct selection *selection, const struct dataset *dataset,
                         int64_t deadline);
/* The same, and it also resolves the stacks. The paths are stale until the next update. */
bool selection_resolve_until(struct selection *selection, const struct query *query,
                             int64_t deadline);
void selection_free(struct selection *selection);

/* Whether a sample of the dataset passes the filters of the last update. For writers that need
 * more than the paths hold, such as tags or other measures. */
bool selection_admits(struct selection *selection, const struct tally_row *sample);
/* The frame that grouping puts at the root of the dataset's sample; 0 for none. */
function_id selection_group(struct selection *selection, const struct tally_row *sample);

static inline const struct measure *dataset_measure(const struct dataset *dataset) {
    return &dataset->profile->measures[dataset->measure];
}

static inline const char *selection_name(const struct selection *selection, function_id function) {
    return names_text(&selection->functions, function);
}

static inline const char *selection_unit(const struct selection *selection) {
    const struct dataset *dataset = &selection->query.dataset;
    return model_text(dataset->model, dataset_measure(dataset)->unit);
}

/* A stored value in the measure's unit. It has a fraction only where the file it came from had. */
static inline double selection_amount(const struct selection *selection, int64_t value) {
    return (double)value / (double)dataset_measure(&selection->query.dataset)->scale;
}

static inline struct amount selection_format(const struct selection *selection, int64_t value) {
    return units_format(selection_amount(selection, value), selection_unit(selection));
}

/* Levels count from the root of the tree: the group, then the functions in either direction. */
static inline size_t path_levels(const struct path *path) {
    return path->depth + (path->group != 0);
}

static inline function_id path_at(const struct path *path, size_t level, bool inverted) {
    if (path->group && level-- == 0)
        return path->group;
    return path->functions[inverted ? path->depth - 1 - level : level];
}

/* The function's next place in the path, from `from` on; NULL for none. */
static inline const function_id *path_find(const struct path *path, const function_id *from,
                                           function_id function) {
    return (const function_id *)wmemchr((const wchar_t *)from, (wchar_t)function,
                                        (size_t)(path->functions + path->depth - from));
}

/* gcc drops the calls of a function that only prefetches, unless it has inlined them first. */
#define FETCHER __attribute__((always_inline)) static inline void

/* For a pass over all paths, whose functions lie scattered in memory. */
FETCHER selection_fetch_ahead(const struct selection *selection, const struct path *path) {
    enum { LOOK_AHEAD = 16 };
    if (selection->paths.items + selection->paths.count - path > LOOK_AHEAD) {
        __builtin_prefetch(path[LOOK_AHEAD].functions);
        __builtin_prefetch(path[LOOK_AHEAD].functions + path[LOOK_AHEAD].depth - 1);
    }
}
