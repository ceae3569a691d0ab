/* Where a chart stands well above its usual level. */
#pragma once

#include "core/analysis/charts.h"
#include "core/analysis/sample_filter.h"

struct peak {
    struct range range;
    double height; /* Only for ranking. */
};

typedef ARRAY(struct peak) peaks;

/* Fills an empty list, the highest first. Only the chart of turns heeds more of the filter than
 * its pid. */
void peaks_find(const struct model *model, int chart, struct range within,
                const struct sample_filter *filter, peaks *found);
