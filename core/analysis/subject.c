#include "core/analysis/subject.h"

#include "core/base/buffer.h"

static bool no_such_type(const struct model *model, const char *type, struct error *error) {
    struct buffer known = {0};
    array_each (profile, &model->catalog.profiles)
        buffer_format(&known, "%s%s", known.count ? ", " : "", model_text(model, profile->name));
    error_set(error, "there is no profile of type '%s' here; choose from: %s", type,
              buffer_text(&known));
    array_free(&known);
    return false;
}

static bool find_measure(struct subject *subject, const char *name) {
    for (size_t i = 0; i < subject->profile->measure_count; i++) {
        bool is_position = name[0] == (char)('0' + i) && name[1] == '\0';
        if (is_position ||
            strcmp(model_text(subject->model, subject->profile->measures[i].name), name) == 0) {
            subject->measure = i;
            return true;
        }
    }
    return false;
}

static bool no_such_measure(const struct subject *subject, const char *name, struct error *error) {
    struct buffer known = {0};
    for (size_t i = 0; i < subject->profile->measure_count; i++)
        buffer_format(&known, "%s%s", i ? ", " : "",
                      model_text(subject->model, subject->profile->measures[i].name));
    error_set(error, "the %s profile has no sample type '%s'; choose from: %s",
              model_text(subject->model, subject->profile->name), name, buffer_text(&known));
    array_free(&known);
    return false;
}

bool subject_choose(struct subject *subject, const struct model *model, const char *type,
                    const char *sample_index, struct error *error) {
    const struct catalog *catalog = &model->catalog;
    if (catalog->profiles.count == 0)
        return fail(error, "the source holds no profile");
    const struct profile *profile =
        type ? catalog_find(catalog, &model->names, type) : catalog->profiles.items;
    if (!profile && type && strcmp(type, "goroutine") == 0)
        profile = catalog_find(catalog, &model->names, "threads");
    /* Folded text does not say what it measures, so it is whatever the user says. */
    if (!profile && type && catalog->profiles.count == 1 && !catalog->profiles.items->period_name)
        profile = catalog->profiles.items;
    if (!profile)
        return no_such_type(model, type, error);
    *subject = (struct subject){model, profile, profile->default_measure, RANGE_ALL};
    return !sample_index || find_measure(subject, sample_index) ||
           no_such_measure(subject, sample_index, error);
}

bool subject_match(struct subject *base, const struct model *model, const struct subject *subject,
                   struct error *error) {
    const char *type = model_text(subject->model, subject->profile->name);
    bool is_untyped =
        !subject->profile->period_name && !catalog_find(&model->catalog, &model->names, type);
    if (!subject_choose(base, model, is_untyped ? NULL : type, NULL, error))
        return fail(error, "the baseline does not fit: %s", error->message);
    if (!is_untyped)
        find_measure(base, model_text(subject->model, subject_measure(subject)->name));
    return true;
}
