#include "core/analysis/turn_coverage.h"

#include "core/analysis/coverage.h"
#include "core/analysis/readings.h"

#include <inttypes.h>

#define ESTIMATES_ONLY "only long absences from an event loop show, as estimates"

bool turn_coverage_check_source(const struct model *model, struct error *error) {
    if (!model_has_host(model))
        return fail(error, "this file has a profile but no turns; only a running program or a "
                           ".proftop recording has them");
    return model_has_turns(model) ||
           fail(error, "this was recorded by a version of proftop that did not time turns; run "
                       "the program under this one");
}

/* The last slices of a program that has ended have no threads, so look back for one that has. */
static void read_last_alive(const struct model *model, struct range range, int32_t pid,
                            struct readings *readings) {
    struct span span = history_span(&model->history, range);
    *readings = (struct readings){0};
    for (size_t i = span.last; i > span.first && !readings->values[SERIES_THREADS]; i--)
        readings_of_span(model, (struct span){i - 1, i}, pid, readings);
}

bool turn_coverage_is_whole(const struct model *model, struct range range, int32_t pid,
                            struct error *gap) {
    struct omission omission = coverage_of_probe(model, pid, "turns");
    if (omission.cause == OMISSION_ATTACHED)
        return fail(gap, "turns cannot be timed from outside: " ESTIMATES_ONLY
                         "; start the program with proftop -- COMMAND");
    if (omission.cause == OMISSION_TURNED_OFF)
        return fail(gap, "turns are not timed: %s", coverage_explain(omission).message);
    struct readings readings;
    read_last_alive(model, range, pid, &readings);
    int64_t loops = readings.values[SERIES_UNTIMED_LOOPS];
    if (omission.cause || readings.values[SERIES_UNPROBED])
        return fail(gap,
                    "the turns of a process without the probes cannot be timed: " ESTIMATES_ONLY);
    return !loops ||
           fail(gap,
                "the turns of %" PRId64 " %s cannot be timed, as %s without libc: " ESTIMATES_ONLY,
                loops, loops == 1 ? "thread" : "threads", loops == 1 ? "it waits" : "they wait");
}
