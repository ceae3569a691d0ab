/* What is not being measured at the end of a model's history, so that nothing passes for zero. */
#pragma once

#include "core/analysis/selection.h"

enum omission_cause {
    OMISSION_NONE,
    OMISSION_ATTACHED,
    OMISSION_TURNED_OFF,
    OMISSION_UNPROBED,
    OMISSION_OWN_ALLOCATOR,
    OMISSION_PERF_REFUSED, /* Always partial: /proc has the totals. */
};

struct omission {
    enum omission_cause cause;
    bool is_partial;     /* The rest is measured: other processes, or the other half of wall. */
    const char *probe;   /* Not copied. */
    bool is_only_stacks; /* The counts are whole. */
};

/* `probe` is named as in PROFTOP_PROBES; NULL for what a program reports through the API. A `pid`
 * of 0 is all processes. */
struct omission coverage_of_probe(const struct model *model, int32_t pid, const char *probe);
struct omission coverage_of_dataset(const struct dataset *dataset, int32_t pid);
/* The probes that are on, as in PROFTOP_PROBES; empty where the source does not say. */
void coverage_list_probes(const struct model *model, char *list, size_t size);
/* Why, and what to do about it, as a clause. There must be a cause. */
struct error coverage_explain(struct omission omission);

static inline bool omission_is_total(struct omission omission) {
    return omission.cause && !omission.is_partial;
}
