/* Picks a profile and a measure by the names that a user gives. */
#pragma once

#include "core/analysis/selection.h"

/* NULL names mean the defaults. `sample_index` is a measure's name or its position. The range
 * starts as all of history. */
bool subject_choose(struct subject *subject, const struct model *model, const char *type,
                    const char *sample_index, struct error *error);

/* The position of the measure with that name; `measure_count` where there is none. */
size_t subject_find_measure(const struct subject *subject, const char *name);

/* The period that was asked for last, which a running program may have changed. */
int64_t subject_period(const struct subject *subject);

/* The part of another model that is most like the subject, to compare it with. */
bool subject_match(struct subject *base, const struct model *model, const struct subject *subject,
                   struct error *error);
