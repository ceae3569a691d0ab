/* How a baseline is made comparable. Two runs of a command did the same job, however long each
 * took; two stretches of a server's life did as much work as they were long. */
#pragma once

#include "core/analysis/selection.h"

struct scaling {
    enum base_scaling kind;
    double factor; /* For the base's stored numbers; 0 for BASE_BY_TOTAL, which needs the totals. */
};

/* The query must have a base. */
struct scaling scaling_choose(const struct query *query);
/* Refuses a choice that these two cannot follow, where scaling_choose would make its own. */
bool scaling_check(enum scale_choice scale, const struct dataset *dataset,
                   const struct dataset *base, struct error *error);
/* Such as "scaled to the same total", and "by total". */
const char *scaling_describe(enum base_scaling kind);
const char *scaling_name(enum base_scaling kind);

/* How many whole runs of a command the dataset is; 0 where it is a stretch of time. */
int64_t scaling_whole_runs(const struct dataset *dataset);
