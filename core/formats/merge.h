/* Adds up profiles from several models. */
#pragma once

#include "core/analysis/selection.h"

/* Fills a fresh model with one flat profile: the sum of the datasets, each over its range, in the
 * measures that all of them have. Folded text has no unit, so beside a typed profile it counts in
 * that one's chosen measure, as microseconds where that is time. Unlike profiles are refused. */
bool merge_models(struct model *merged, const struct dataset *datasets, size_t count,
                  struct error *error);
