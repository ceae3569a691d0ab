/* Where a chart stands well above its usual level. */
#pragma once

#include "core/analysis/charts.h"

struct peak {
    struct range range;
    double height; /* Only for ranking. */
};

typedef ARRAY(struct peak) peaks;

/* Fills an empty list, the highest first. A `pid` of 0 is all processes. */
void peaks_find(const struct model *model, int chart, struct range within, int32_t pid,
                peaks *found);
