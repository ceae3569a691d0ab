/* Turns the times that a user asks for into a range of a model's history, and back. */
#pragma once

#include "core/base/clock_time.h"
#include "core/model/model.h"

/* --from and --to. An end that was not given is open. */
struct time_range {
    struct moment from, to;
};

static inline bool time_range_is_set(const struct time_range *asked) {
    return asked->from.kind || asked->to.kind;
}

static inline bool model_has_clock(const struct model *model) {
    return model->host.started > 0;
}

/* The clock time of one of the model's times. It needs model_has_clock. */
int64_t model_clock_time(const struct model *model, int64_t time);

/* Refuses what is wrong whatever the history, such as an end before the start. */
bool time_range_check(const struct time_range *asked, struct error *error);
/* For a history that begins at the clock time `now`: the clock time at which the range is over, or
 * INT64_MAX where that is the history's end. Fails where it is over already. */
bool time_range_deadline(const struct time_range *asked, int64_t now, int64_t *deadline,
                         struct error *error);
/* Places it in the history, and fails where it holds none of that. A time of day is the latest such
 * time in the history, or else the nearest to it. `note` says how the range's slices differ from
 * what was asked, and is empty where they do by less than a second. */
bool time_range_resolve(const struct time_range *asked, const struct model *model,
                        struct range *range, struct error *note, struct error *error);
/* "14:02:10 to 14:05:00", with dates unless it is today; "0s to 2m50s" where there is no clock. */
struct error time_range_describe(const struct model *model, struct range range);
