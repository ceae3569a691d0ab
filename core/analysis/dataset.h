/* Picks a profile and a measure by the names that a user gives. */
#pragma once

#include "core/analysis/selection.h"

/* NULL names mean the defaults. `sample_index` is a measure's name or its position. The range
 * starts as all of history. */
bool dataset_choose(struct dataset *dataset, const struct model *model, const char *type,
                    const char *sample_index, struct error *error);

/* The position of the measure with that name; `measure_count` where there is none. */
size_t dataset_find_measure(const struct dataset *dataset, const char *name);

/* The period that was asked for last, which a running program may have changed. */
int64_t dataset_period(const struct dataset *dataset);

/* The part of another model that is most like the dataset, to compare it with. */
bool dataset_match(struct dataset *base, const struct model *model, const struct dataset *dataset,
                   struct error *error);
