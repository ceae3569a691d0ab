#include "core/analysis/scaling.h"

#include "core/base/text.h"
#include "core/base/units.h"

static const struct {
    const char *name, *description;
} words[] = {
    [BASE_AS_IS] = {"unscaled", "as it is"},
    [BASE_BY_DURATION] = {"by duration", "scaled to the same duration"},
    [BASE_BY_TOTAL] = {"by total", "scaled to the same total"},
    [BASE_WHOLE_RUNS] = {"unscaled", "unscaled: both are whole runs"},
    [BASE_BY_RUNS] = {"by runs", "scaled to the same number of runs"},
};

const char *scaling_describe(enum base_scaling kind) {
    return words[kind].description;
}

const char *scaling_name(enum base_scaling kind) {
    return words[kind].name;
}

int64_t scaling_whole_runs(const struct dataset *dataset) {
    const struct model *model = dataset->model;
    const struct history *history = &model->history;
    struct span span = history_span(history, dataset->range);
    /* A history that was cropped starts later than 0. */
    if (span.first || !span.last || span.last < history->slices.count ||
        history->slices.items[0]->from)
        return 0;
    if (model->runs != RUNS_UNSAID)
        return model->runs > 0 ? model->runs : 0;
    /* Probes are there from the start, where an attached collector comes at any time. */
    return model->host.has_probes &&
           text_starts_with(model_text(model, model->end_reason), "exited");
}

static double duration_of(const struct dataset *dataset) {
    struct range range = history_snap(&dataset->model->history, dataset->range);
    return (double)(range.to - range.from);
}

/* What turns the base's numbers into the dataset's unit; 0 where they measure different things. */
static double unit_factor(const struct dataset *dataset, const struct dataset *base) {
    const struct measure *ours = dataset_measure(dataset), *theirs = dataset_measure(base);
    const char *our_unit = model_text(dataset->model, ours->unit),
               *their_unit = model_text(base->model, theirs->unit);
    double factor = (double)ours->scale / (double)theirs->scale;
    if (units_nanoseconds(our_unit) && units_nanoseconds(their_unit))
        return factor * (double)units_nanoseconds(their_unit) / (double)units_nanoseconds(our_unit);
    if (strcmp(our_unit, their_unit) == 0)
        return factor;
    /* Folded text has no unit, but beside a state it can only be that state's bytes or objects. */
    return measure_is_state(ours) && !base->profile->period_name ? 1.0 / (double)theirs->scale : 0;
}

bool scaling_check(enum scale_choice scale, const struct dataset *dataset,
                   const struct dataset *base, struct error *error) {
    if (scale == SCALE_AUTO || scale == SCALE_TOTAL)
        return true;
    if (unit_factor(dataset, base) == 0)
        return fail(error, "--scale: the base has another unit, so only total can compare them");
    /* A running program has no duration at first. */
    bool is_timed = model_has_host(dataset->model) || duration_of(dataset) > 0;
    if (scale == SCALE_DURATION && (!is_timed || duration_of(base) <= 0))
        return fail(error, "--scale: the %s has no duration; give none or total",
                    is_timed ? "base" : "source");
    return true;
}

struct scaling scaling_choose(const struct query *query) {
    const struct dataset *dataset = &query->dataset, *base = &query->base;
    double factor = unit_factor(dataset, base);
    double duration = duration_of(dataset), base_duration = duration_of(base);
    bool is_state = measure_is_state(dataset_measure(dataset));
    if (query->scale == SCALE_TOTAL || factor == 0)
        return (struct scaling){BASE_BY_TOTAL};
    if (query->scale == SCALE_NONE)
        return (struct scaling){BASE_AS_IS, factor};
    if (query->scale == SCALE_DURATION && duration > 0 && base_duration > 0)
        return (struct scaling){BASE_BY_DURATION, factor * duration / base_duration};
    if (!is_state && (duration > 0) != (base_duration > 0))
        return (struct scaling){BASE_BY_TOTAL};
    if (is_state || duration <= 0)
        return (struct scaling){BASE_AS_IS, factor};
    int64_t runs = scaling_whole_runs(dataset), base_runs = scaling_whole_runs(base);
    if (!runs || !base_runs)
        return (struct scaling){BASE_BY_DURATION, factor * duration / base_duration};
    return runs == base_runs
               ? (struct scaling){BASE_WHOLE_RUNS, factor}
               : (struct scaling){BASE_BY_RUNS, factor * (double)runs / (double)base_runs};
}
