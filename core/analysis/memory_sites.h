/* The functions that hold heap or mapped memory: how much, how it grew, how fast they allocate. */
#pragma once

#include "core/analysis/selection.h"

enum site_figure {
    SITE_RATE, /* Bytes allocated, or touched, a second. */
    SITE_OBJECTS,
    SITE_ERROR, /* The standard error of SITE_IN_USE. */
    SITE_GROWTH,
    SITE_IN_USE,
    SITE_FIGURE_COUNT,
};

enum site_kind { SITE_HEAP, SITE_MMAP, SITE_FAULTS, SITE_KIND_COUNT };

extern const char *const site_profiles[SITE_KIND_COUNT];

struct memory_site {
    enum site_kind kind;
    function_id function;
    double figures[SITE_FIGURE_COUNT];
};

struct memory_sites {
    ARRAY(struct memory_site) sites;
    double in_use, growth;
    bool has_errors;
    bool is_by_faults;
    struct profile variances;
};

/* Page faults stand in where the heap is not measured. Both would count some memory twice. */
bool memory_sites_go_by_faults(const struct model *model, int32_t pid);
/* Whether it touches far more than it keeps, so that its faults are no sign of a leak. */
bool memory_site_churns(const struct memory_site *site, struct range range);
/* Lists the sites that pass the query's filters in its range; growth counts over `growth` instead.
 * It works in `selection`, which names the functions. Figures with a bit in `skipped` stay 0. */
void memory_sites_list(struct memory_sites *list, struct selection *selection,
                       const struct query *query, struct range growth, unsigned skipped);
/* Turns a query to what one kind holds, or with `growth` to how that changed. Returns false where
 * the model has no such profile. */
bool memory_sites_query(struct query *query, enum site_kind kind, const struct range *growth);
