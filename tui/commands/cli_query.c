#include "tui/commands/cli_query.h"

#include "core/analysis/coverage.h"
#include "core/analysis/dataset.h"
#include "core/analysis/scaling.h"
#include "core/analysis/turn_coverage.h"
#include "core/base/numbers.h"
#include "core/formats/load.h"
#include "tui/commands/say.h"

enum { NOTABLE_CHURN = 8 << 20 };

static bool set_if_given(struct pattern *pattern, const char *text, struct error *error) {
    return !text || pattern_set(pattern, text, error);
}

bool cli_query_init(struct cli_query *cli_query, const struct options *options,
                    struct error *error) {
    *cli_query = (struct cli_query){.options = options};
    selection_init(&cli_query->selection);
    model_init(&cli_query->base, MODEL_VIEWER_BUDGET);
    if (options->base && !load_file(&cli_query->base, options->base, error))
        return false;
    say_notices(&cli_query->base, 0, options->base);
    return set_if_given(&cli_query->thread, options->thread, error) &&
           set_if_given(&cli_query->focus, options->focus, error) &&
           set_if_given(&cli_query->hide, options->hide, error);
}

void cli_query_free(struct cli_query *cli_query) {
    pattern_clear(&cli_query->thread);
    pattern_clear(&cli_query->focus);
    pattern_clear(&cli_query->hide);
    selection_free(&cli_query->selection);
    model_free(&cli_query->base);
}

struct sample_filter cli_query_filter(const struct cli_query *cli_query) {
    return (struct sample_filter){.pid = cli_query->pid,
                                  .matching =
                                      cli_query->options->thread ? &cli_query->thread : NULL,
                                  .tags = &cli_query->options->tags};
}

bool cli_query_choose(const struct cli_query *cli_query, const struct model *model,
                      struct dataset *dataset, struct error *error) {
    const struct options *options = cli_query->options;
    if (!dataset_choose(dataset, model, options->type, options->sample_index, error))
        return false;
    struct omission omission = coverage_of_dataset(dataset, cli_query->pid);
    if (omission.cause == OMISSION_ATTACHED && omission_is_total(omission))
        return fail(
            error,
            "the %s profile needs probes inside the program, and this one is watched from "
            "outside; choose cpu, wall, offcpu, threads, faults or fds, or preload libproftop.so",
            model_text(model, dataset->profile->name));
    struct dataset base;
    const struct slower_than *threshold = &options->tags.slower_than;
    if (!slower_than_check(threshold, model, dataset->profile, error))
        return fail(error, "--slower-than: %s", error->message);
    return !options->base ||
           (dataset_match(&base, &cli_query->base, dataset, error) &&
            scaling_check(options->scale, dataset, &base, error) &&
            (slower_than_check(threshold, base.model, base.profile, error) ||
             fail(error, "--slower-than: %s: %s", options->base, error->message)));
}

void cli_query_check_tags(const struct options *options, const struct model *model) {
    struct error warning;
    bool is_sound = !options->group_key || tag_key_check(model, options->group_key, &warning);
    for (size_t i = 0; is_sound && i < options->tags.count; i++)
        is_sound = tag_key_check(model, options->tags.conditions[i].key, &warning);
    if (!is_sound)
        say("%s", warning.message);
}

/* Memory that is given back and touched again would pass for a leak. */
static void warn_of_churn(const struct selection *touched) {
    struct query query = touched->query;
    if (dataset_measure(&query.dataset)->track != TRACK_FAULTS ||
        dataset_measure(&query.dataset)->uses_count || query.base.model)
        return;
    struct selection kept;
    query.dataset.measure = dataset_find_measure(&query.dataset, "inuse_space");
    if (query.dataset.measure == query.dataset.profile->measure_count)
        return;
    query.as_change = true;
    selection_init(&kept);
    selection_update(&kept, &query);
    int64_t growth = 0;
    array_each (path, &kept.paths)
        growth = wrapping_add(growth, path->value);
    if (touched->total > NOTABLE_CHURN && touched->total / 2 > growth)
        say("%s was touched, but private memory grew by only %s; to find a leak, add "
            "--sample-index inuse_space",
            selection_format(touched, touched->total).text,
            selection_format(&kept, MAX(growth, 0)).text);
    selection_free(&kept);
}

void cli_query_explain_threshold(const struct options *options, const struct model *model,
                                 int32_t pid) {
    const struct slower_than *threshold = &options->tags.slower_than;
    struct error gap;
    if (slower_than_rounded(threshold) != threshold->asked_ns)
        say("samples know their turn's length only by its class, so these are of turns of %s",
            slower_than_describe(threshold).message);
    if (threshold->is_set && model_has_turns(model) &&
        !turn_coverage_is_whole(model, RANGE_ALL, pid, &gap))
        say("%s", gap.message);
}

static void warn_of_first_touch(const struct selection *selection) {
    if (dataset_measure(&selection->query.dataset)->track == TRACK_FAULTS_HELD && selection->total)
        say("pages count for the function that touched them first; in a shared heap, that may not "
            "be the one that keeps them");
}

/* A key may be on the samples of another profile only, as `on` is on waits and not on `cpu`. */
static void warn_of_no_match(const struct selection *selection) {
    const struct query *query = &selection->query;
    const struct model *model = query->dataset.model;
    const struct tag_filter *tags = query->filter.tags;
    for (size_t i = 0; i < tags->count; i++)
        if (!tag_key_check(model, tags->conditions[i].key, &(struct error){0}))
            return;
    if (tags->count && !selection->unfiltered_total)
        say("no %s sample passes --tag; --group %s lists the values, and -t picks another profile",
            model_text(model, query->dataset.profile->name), tags->conditions[0].key);
}

bool cli_query_select(struct cli_query *cli_query, const struct dataset *dataset,
                      struct error *error) {
    const struct options *options = cli_query->options;
    struct query query = {
        .dataset = *dataset,
        .filter = cli_query_filter(cli_query),
        .focus = &cli_query->focus,
        .hide = &cli_query->hide,
        .group_key = options->group_key,
        .hides_inlined = options->hides_inlined,
        .folds_runtime = options->folds_runtime,
        .shows_interpreter = options->shows_interpreter,
        .scale = options->scale,
    };
    if (options->base && !(dataset_match(&query.base, &cli_query->base, dataset, error) &&
                           scaling_check(query.scale, dataset, &query.base, error)))
        return false;
    selection_update(&cli_query->selection, &query);
    cli_query_check_tags(options, dataset->model);
    warn_of_no_match(&cli_query->selection);
    warn_of_first_touch(&cli_query->selection);
    warn_of_churn(&cli_query->selection);
    cli_query_explain_threshold(options, dataset->model, cli_query->pid);
    struct omission omission = coverage_of_dataset(dataset, cli_query->pid);
    if (omission.cause)
        say("the %s profile is %s: %s", model_text(dataset->model, dataset->profile->name),
            cli_query->selection.unfiltered_total ? "incomplete" : "empty, as it is not measured",
            coverage_explain(omission).message);
    return true;
}

static bool crop_to_range(const struct time_range *asked, struct model *model, const char *path,
                          struct error *error) {
    struct range range;
    struct error note;
    if (!time_range_resolve(asked, model, &range, &note, error))
        return false;
    if (*note.message)
        say("%s%s%s", path ?: "", path ? ": " : "", note.message);
    if (history_span(&model->history, range).last < model->history.slices.count) {
        model->runs = RUNS_CUT_SHORT;
        model->end_reason = NAME_NONE;
    }
    history_crop(&model->history, range, &model->catalog);
    return true;
}

bool cli_query_crop(const struct options *options, struct model *model, const char *path,
                    struct error *error) {
    int64_t last_ms = options->last_ms;
    if (time_range_is_set(&options->range))
        return crop_to_range(&options->range, model, path, error);
    if (!last_ms)
        return true;
    if (!model_has_timeline(model))
        return fail(error, "this file has no history; leave out --last");
    history_crop(&model->history, (struct range){history_end(&model->history) - last_ms, RANGE_END},
                 &model->catalog);
    return true;
}
