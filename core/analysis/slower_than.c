#include "core/analysis/slower_than.h"

#include "core/analysis/turn_coverage.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"

#define MAX_MILLISECONDS 1e12

bool slower_than_parse(struct slower_than *threshold, const char *text, struct error *error) {
    char *end;
    double milliseconds = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "ms") != 0) ||
        !(milliseconds >= 0 && milliseconds <= MAX_MILLISECONDS))
        return fail(error, "give a number of milliseconds, such as 50 or 2.5, not '%s'", text);
    *threshold =
        (struct slower_than){.is_set = true, .asked_ns = rounded(milliseconds * MILLISECOND)};
    return true;
}

int64_t slower_than_rounded(const struct slower_than *threshold) {
    return took_classes[took_class_of(threshold->asked_ns)].from_ns;
}

bool slower_than_admits(const struct slower_than *threshold, const struct model *model,
                        tags_id tags) {
    if (!threshold->is_set)
        return true;
    name_id took = tags_value(&model->tags, tags, names_find(&model->names, TAG_TOOK));
    size_t class = took_class_named(model_text(model, took));
    return class < TOOK_CLASS_COUNT &&
           (class >= took_class_of(threshold->asked_ns)) != threshold->is_inverted;
}

struct error slower_than_describe(const struct slower_than *threshold) {
    struct error text;
    int64_t used = slower_than_rounded(threshold);
    error_set(&text, "%g ms or more", (double)used / MILLISECOND);
    if (used != threshold->asked_ns)
        error_set(&text, "%s (%.12g rounded down)", text.message,
                  (double)threshold->asked_ns / MILLISECOND);
    return text;
}

bool slower_than_check_source(const struct model *model, struct error *error) {
    /* A pprof file that proftop wrote has the classes as labels. */
    return (!model_has_host(model) &&
            tags_find_key(&model->tags, names_find(&model->names, TAG_TOOK))) ||
           turn_coverage_check_source(model, error);
}

bool slower_than_check(const struct slower_than *threshold, const struct model *model,
                       const struct profile *profile, struct error *error) {
    if (!threshold->is_set)
        return true;
    if (!slower_than_check_source(model, error))
        return false;
    track_id track = profile->measures[0].track;
    return !model_has_host(model) || track == TRACK_CPU || track == TRACK_OFFCPU ||
           fail(error, "only cpu, wall and offcpu can be narrowed to the slow turns, not %s",
                model_text(model, profile->name));
}
