/* Which turns proftop cannot see, so that no turns never passes for no slow ones. */
#pragma once

#include "core/base/error.h"
#include "core/model/model.h"

/* Whether a collector that knows of turns made the model. */
static inline bool model_has_turns(const struct model *model) {
    return model->catalog.series[SERIES_TURNS_TIMED].name != NAME_NONE;
}

/* The same, with the reason where none did. */
bool turn_coverage_check_source(const struct model *model, struct error *error);
/* Returns false, and says what is missed and what is shown instead, unless every loop of the range
 * was timed. A `pid` of 0 is all processes. */
bool turn_coverage_is_whole(const struct model *model, struct range range, int32_t pid,
                            struct error *gap);
