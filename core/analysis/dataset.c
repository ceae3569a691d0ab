#include "core/analysis/dataset.h"

#include "core/base/buffer.h"
#include "core/base/clock.h"

static bool no_such_type(const struct model *model, const char *type, struct error *error) {
    struct buffer known = {0};
    array_each (profile, &model->catalog.profiles)
        buffer_format(&known, "%s%s", known.count ? ", " : "", model_text(model, profile->name));
    error_set(error, "there is no profile of type '%s' here; choose from: %s", type,
              buffer_text(&known));
    array_free(&known);
    return false;
}

size_t dataset_find_measure(const struct dataset *dataset, const char *name) {
    size_t at = 0;
    while (at < dataset->profile->measure_count &&
           strcmp(model_text(dataset->model, dataset->profile->measures[at].name), name) != 0)
        at++;
    return at;
}

static bool turn_to_measure(struct dataset *dataset, size_t position) {
    if (position < dataset->profile->measure_count)
        dataset->measure = position;
    return position < dataset->profile->measure_count;
}

static size_t position_in(const char *text) {
    return *text && !text[strspn(text, "0123456789")] ? strtoul(text, NULL, 10) : SIZE_MAX;
}

static bool no_such_measure(const struct dataset *dataset, const char *name, struct error *error) {
    struct buffer known = {0};
    for (size_t i = 0; i < dataset->profile->measure_count; i++)
        buffer_format(&known, "%s%s", i ? ", " : "",
                      model_text(dataset->model, dataset->profile->measures[i].name));
    error_set(error, "the %s profile has no sample type '%s'; choose from: %s",
              model_text(dataset->model, dataset->profile->name), name, buffer_text(&known));
    array_free(&known);
    return false;
}

/* Folded text does not say what it measures, nor speedscope what kind of time. Such a profile is
 * whatever the user says. A NULL type asks whether there is any that it would pass for. */
static bool passes_for(const struct model *model, const struct profile *profile, const char *type) {
    bool is_of_time =
        !type || !strcmp(type, "cpu") || !strcmp(type, "wall") || !strcmp(type, "offcpu");
    return !profile->period_name ||
           (is_of_time && strcmp(model_text(model, profile->name), "time") == 0);
}

bool dataset_choose(struct dataset *dataset, const struct model *model, const char *type,
                    const char *sample_index, struct error *error) {
    const struct catalog *catalog = &model->catalog;
    if (catalog->profiles.count == 0)
        return fail(error, "the source holds no profile");
    const struct profile *profile =
        type ? catalog_find(catalog, &model->names, type) : catalog->profiles.items;
    if (!profile && type && strcmp(type, "goroutine") == 0)
        profile = catalog_find(catalog, &model->names, "threads");
    if (!profile && type && catalog->profiles.count == 1 &&
        passes_for(model, catalog->profiles.items, type))
        profile = catalog->profiles.items;
    if (!profile)
        return no_such_type(model, type, error);
    *dataset = (struct dataset){model, profile, profile->default_measure, RANGE_ALL, type};
    return !sample_index || turn_to_measure(dataset, position_in(sample_index)) ||
           turn_to_measure(dataset, dataset_find_measure(dataset, sample_index)) ||
           no_such_measure(dataset, sample_index, error);
}

int64_t dataset_period(const struct dataset *dataset) {
    const struct sampling *sampling = &dataset->model->sampling;
    track_id track = dataset->profile->measures[0].track;
    if ((track == TRACK_CPU || track == TRACK_OFFCPU) && sampling->hz > 0)
        return SECOND / sampling->hz;
    if (track == TRACK_ALLOCS && sampling->heap_rate > 0)
        return sampling->heap_rate;
    return dataset->profile->period;
}

bool dataset_match(struct dataset *base, const struct model *model, const struct dataset *dataset,
                   struct error *error) {
    const char *type = model_text(dataset->model, dataset->profile->name);
    /* An untyped profile is of the type that the user gave, or else of the baseline's own. */
    bool is_untyped = passes_for(dataset->model, dataset->profile, NULL) &&
                      !catalog_find(&model->catalog, &model->names, type);
    if (is_untyped)
        type = dataset->asked_as && strcmp(dataset->asked_as, type) != 0 ? dataset->asked_as : NULL;
    if (!dataset_choose(base, model, type, NULL, error))
        return fail(error, "the baseline does not fit: %s", error->message);
    const char *measure = model_text(dataset->model, dataset_measure(dataset)->name);
    if (!is_untyped)
        turn_to_measure(base, dataset_find_measure(base, measure));
    return true;
}
