/* speedscope's JSON: shared frames, and profiles that are either samples with weights or events
 * that open and close frames. Each of its profiles becomes a thread. */
#include "core/base/units.h"
#include "core/formats/json_read.h"

#include <math.h>

/* Profiles add up where their units allow it, so a file gives one of ours for each quantity. */
enum quantity { QUANTITY_TIME, QUANTITY_BYTES, QUANTITY_COUNT, QUANTITIES };

static const struct {
    const char *profile, *measure, *unit;
} quantities[QUANTITIES] = {
    [QUANTITY_TIME] = {"time", "time", "nanoseconds"},
    [QUANTITY_BYTES] = {"bytes", "space", "bytes"},
    [QUANTITY_COUNT] = {"samples", "samples", "count"},
};

enum { FRACTION_SCALE = 1000000 };

struct speedscope_reader {
    struct sample_log log;
    struct error *error;
    frame_list frames;
    size_t positions[QUANTITIES]; /* In the log's profiles, from 1. */
    int64_t scale;                /* Of what is not time. */
    double origin;                /* In nanoseconds. Clocks since 1970 are too large to round. */
    size_t stack_frames;

    /* Of the profile being read: */
    struct sample sample;
    bool is_time;
    double factor; /* From its unit to ours. */
    ARRAY(size_t) open;
};

static double number_in(const cJSON *object, const char *key) {
    return cJSON_GetNumberValue(json_get(object, key));
}

static bool has_fraction(double number) {
    return isfinite(number) && number != floor(number);
}

static int64_t choose_scale(const cJSON *profiles) {
    const cJSON *profile, *item;
    cJSON_ArrayForEach (profile, profiles) {
        if (units_nanoseconds(json_text(profile, "unit")))
            continue;
        cJSON_ArrayForEach (item, json_get(profile, "weights"))
            if (has_fraction(cJSON_GetNumberValue(item)))
                return FRACTION_SCALE;
        cJSON_ArrayForEach (item, json_get(profile, "events"))
            if (has_fraction(number_in(item, "at")))
                return FRACTION_SCALE;
    }
    return 1;
}

static void read_frames(struct speedscope_reader *reader, const cJSON *frames) {
    struct names *names = &reader->log.import.model->names;
    const cJSON *frame;
    cJSON_ArrayForEach (frame, frames) {
        const char *name = json_text(frame, "name"), *file = json_text(frame, "file");
        int64_t number = json_integer(frame, "line");
        name = *name ? name : FRAME_NAME_UNKNOWN;
        struct source_line line = {names_intern_bytes(names, name, strlen(name)),
                                   names_intern_bytes(names, file, strlen(file)),
                                   (uint32_t)CLAMP(number, 0, UINT32_MAX)};
        array_push(&reader->frames, import_frame(&reader->log.import, 0, &line, 1));
    }
}

static track_id track_of(struct speedscope_reader *reader, enum quantity quantity) {
    struct sample_log *log = &reader->log;
    if (!reader->positions[quantity]) {
        name_id name = names_intern(&log->import.model->names, quantities[quantity].profile);
        array_push(&log->profiles, (struct logged_profile){{name}, name, .charts_time = true});
        sample_log_measure(log, log->profiles.count - 1, quantities[quantity].measure,
                           quantities[quantity].unit, false);
        struct profile *profile = &array_last(&log->profiles).profile;
        profile->measures[0].scale = quantity == QUANTITY_TIME ? 1 : reader->scale;
        /* Like folded text, a profile without a unit has no period, and so fits any type. */
        if (quantity != QUANTITY_COUNT) {
            profile->period_name = profile->measures[0].name;
            profile->period_unit = profile->measures[0].unit;
            profile->period = 1;
        }
        reader->positions[quantity] = log->profiles.count;
    }
    return sample_log_track(reader->positions[quantity] - 1);
}

static bool read_position(struct speedscope_reader *reader, const cJSON *object, const char *key,
                          int64_t *position) {
    double number = number_in(object, key);
    if (reader->is_time && isnan(reader->origin))
        reader->origin = number * reader->factor;
    double origin = reader->is_time ? reader->origin / reader->factor : 0;
    return json_read_scale(number - origin, reader->factor, position) ||
           fail(reader->error, "\"%s\" is missing, or not a number in range", key);
}

static bool read_index(struct speedscope_reader *reader, const cJSON *item, size_t *index) {
    double number = cJSON_GetNumberValue(item);
    if (!(number >= 0 && number < (double)reader->frames.count) || has_fraction(number))
        return fail(reader->error, "a frame is used that is not among the %zu shared ones",
                    reader->frames.count);
    *index = (size_t)number;
    return true;
}

/* Counts the stack that was built. */
static bool add_stack(struct speedscope_reader *reader, int64_t from, int64_t length) {
    struct sample sample = reader->sample;
    if (!json_read_count_frames(&reader->stack_frames, reader->log.import.frames.count,
                                reader->error))
        return false;
    sample.stack = import_stack(&reader->log.import);
    sample.value = length;
    if (reader->is_time)
        sample_log_add_span(&reader->log, from, sample);
    else
        sample_log_add(&reader->log, SAMPLE_LOG_NO_TIME, sample);
    return true;
}

/* Samples have no times of their own. As in speedscope, each begins where the last one ended. */
static bool read_sampled(struct speedscope_reader *reader, const cJSON *profile) {
    const cJSON *samples = json_get(profile, "samples"), *weights = json_get(profile, "weights");
    if (!cJSON_IsArray(samples) || !cJSON_IsArray(weights) ||
        cJSON_GetArraySize(samples) != cJSON_GetArraySize(weights))
        return fail(reader->error, "\"samples\" and \"weights\" are not lists of one length");
    int64_t time = 0, length;
    if (json_get(profile, "startValue") && !read_position(reader, profile, "startValue", &time))
        return false;
    const cJSON *weight = weights->child, *stack, *item;
    cJSON_ArrayForEach (stack, samples) {
        if (!json_read_scale(cJSON_GetNumberValue(weight), reader->factor, &length) || length < 0 ||
            time + length > SAMPLE_LOG_MAX_TIME)
            return fail(reader->error, "a weight is negative, too large or not a number");
        if (!cJSON_IsArray(stack))
            return fail(reader->error, "a sample is not a list of frames");
        cJSON_ArrayForEach (item, stack) {
            size_t index;
            if (!read_index(reader, item, &index))
                return false;
            array_push(&reader->log.import.frames, reader->frames.items[index]);
        }
        if (!add_stack(reader, time, length))
            return false;
        time += reader->is_time ? length : 0;
        weight = weight->next;
    }
    return true;
}

static bool add_open_frames(struct speedscope_reader *reader, int64_t from, int64_t to) {
    if (to <= from || !reader->open.count)
        return true;
    array_each (index, &reader->open)
        array_push(&reader->log.import.frames, reader->frames.items[*index]);
    return add_stack(reader, from, to - from);
}

static bool apply_event(struct speedscope_reader *reader, const cJSON *event) {
    const char *type = json_text(event, "type");
    size_t index;
    if (!read_index(reader, json_get(event, "frame"), &index))
        return false;
    if (strcmp(type, "O") == 0)
        array_push(&reader->open, index);
    else if (strcmp(type, "C") != 0)
        return fail(reader->error, "an event has the type '%s', not O or C", type);
    else if (!reader->open.count || reader->open.items[--reader->open.count] != index)
        return fail(reader->error, "frame %zu is closed, but is not the last that was opened",
                    index);
    return true;
}

static bool read_evented(struct speedscope_reader *reader, const cJSON *profile) {
    const cJSON *events = json_get(profile, "events"), *event;
    int64_t start, end, last = -SAMPLE_LOG_MAX_TIME, time;
    if (!cJSON_IsArray(events))
        return fail(reader->error, "it has no list of \"events\"");
    if (!read_position(reader, profile, "startValue", &start) ||
        !read_position(reader, profile, "endValue", &end))
        return false;
    if (reader->is_time) {
        sample_log_cover(&reader->log, start);
        sample_log_cover(&reader->log, end);
    }
    reader->open.count = 0;
    cJSON_ArrayForEach (event, events) {
        if (!read_position(reader, event, "at", &time))
            return false;
        if (time < last)
            return fail(reader->error, "its events are out of order at %g", number_in(event, "at"));
        if (!add_open_frames(reader, last, time) || !apply_event(reader, event))
            return false;
        last = time;
    }
    if (reader->open.count)
        model_notice(reader->log.import.model,
                     "frames that are never closed count up to the end of their profile");
    return add_open_frames(reader, last, end);
}

static bool read_profile(struct speedscope_reader *reader, const cJSON *profile) {
    const char *type = json_text(profile, "type"), *unit = json_text(profile, "unit"),
               *name = json_text(profile, "name");
    reader->is_time = units_nanoseconds(unit);
    reader->factor = (double)(units_nanoseconds(unit) ?: reader->scale);
    enum quantity quantity = reader->is_time              ? QUANTITY_TIME
                             : strcmp(unit, "bytes") == 0 ? QUANTITY_BYTES
                                                          : QUANTITY_COUNT;
    if (quantity == QUANTITY_COUNT && strcmp(unit, "none") != 0)
        return fail(reader->error, "the unit '%s' is not one of speedscope's", unit);
    reader->sample = (struct sample){
        .task.thread = names_intern_bytes(&reader->log.import.model->names, name, strlen(name)),
        .track = track_of(reader, quantity)};
    return strcmp(type, "sampled") == 0   ? read_sampled(reader, profile)
           : strcmp(type, "evented") == 0 ? read_evented(reader, profile)
                                          : fail(reader->error, "the type '%s' is unknown", type);
}

static bool read_profiles(struct speedscope_reader *reader, const cJSON *profiles) {
    const cJSON *profile;
    size_t number = 0;
    cJSON_ArrayForEach (profile, profiles) {
        number++;
        if (!read_profile(reader, profile))
            return fail(reader->error, "profile %zu: %s", number, reader->error->message);
    }
    if (reader->log.profiles.count > 1)
        model_notice(reader->log.import.model,
                     "the file's profiles have units that do not add up; -t picks one, and there "
                     "is no timeline");
    return number || fail(reader->error, "it has no profiles");
}

static bool recognizes(const cJSON *root) {
    return cJSON_IsArray(json_get(root, "profiles")) &&
           cJSON_IsArray(json_get(json_get(root, "shared"), "frames"));
}

static bool read_speedscope(struct model *model, const cJSON *root, struct error *error) {
    const cJSON *profiles = json_get(root, "profiles");
    struct speedscope_reader reader = {
        .log.import.model = model, .error = error, .scale = choose_scale(profiles), .origin = NAN};
    read_frames(&reader, json_get(json_get(root, "shared"), "frames"));
    bool is_read = read_profiles(&reader, profiles) && sample_log_finish(&reader.log, error);
    array_free(&reader.frames);
    array_free(&reader.open);
    sample_log_free(&reader.log);
    return is_read || fail(error, "bad speedscope file: %s", error->message);
}

const struct reader speedscope_reader = {.recognizes_json = recognizes,
                                         .read_json = read_speedscope};
