#include "core/stream/definitions.h"

static bool is_below(int64_t id, size_t count) {
    return id >= 0 && (uint64_t)id < count;
}

bool definitions_read_names(struct model *model, const cJSON *message) {
    uint64_t expected = (uint64_t)json_integer(message, "first");
    const cJSON *name;
    cJSON_ArrayForEach (name, json_get(message, "names"))
        if (names_intern(&model->names, json_as_text(name)) != expected++)
            return false;
    return true;
}

bool definitions_read_module(struct model *model, const cJSON *message) {
    struct module module = {
        .path = definitions_name(model, message, "path"),
        .build_id = definitions_name(model, message, "build_id"),
        .start = (uint64_t)json_integer(message, "start"),
        .limit = (uint64_t)json_integer(message, "limit"),
        .offset = (uint64_t)json_integer(message, "offset"),
    };
    return frames_add_module(&model->frames, module) == json_integer(message, "id");
}

static bool read_frame(struct model *model, const cJSON *frame) {
    struct source_line lines[FRAME_MAX_LINES];
    size_t count = 0, names = model->names.texts.count;
    const cJSON *line;
    cJSON_ArrayForEach (line, json_get(frame, "lines")) {
        int64_t values[3];
        if (count == FRAME_MAX_LINES || json_integers(line, values, 3) < 3 ||
            !is_below(values[0], names) || !is_below(values[1], names))
            return false;
        lines[count++] =
            (struct source_line){(name_id)values[0], (name_id)values[1], (uint32_t)values[2]};
    }
    int64_t id = json_integer(frame, "id"), module = json_integer(frame, "module");
    if (count == 0 || !is_below(module, model->frames.modules.count))
        return false;
    if (!is_below(id, model->frames.all.count))
        return frames_add(&model->frames, (module_id)module,
                          (uint64_t)json_integer(frame, "address"), lines, count) == id;
    frames_refine(&model->frames, (frame_id)id, lines, count);
    return true;
}

bool definitions_read_frames(struct model *model, const cJSON *message) {
    const cJSON *frame;
    cJSON_ArrayForEach (frame, json_get(message, "frames"))
        if (!read_frame(model, frame))
            return false;
    return true;
}

bool definitions_read_stacks(struct model *model, const cJSON *message) {
    if (json_integer(message, "first") != (int64_t)model->stacks.links.count)
        return false;
    const cJSON *link;
    cJSON_ArrayForEach (link, json_get(message, "stacks")) {
        int64_t values[1 + STACK_LINK_FRAMES];
        frame_id frames[STACK_LINK_FRAMES];
        size_t count = json_integers(link, values, COUNT_OF(values));
        if (count < 2 || count > COUNT_OF(values) ||
            !is_below(values[0], model->stacks.links.count))
            return false;
        for (size_t i = 1; i < count; i++) {
            if (!is_below(values[i], model->frames.all.count))
                return false;
            frames[i - 1] = (frame_id)values[i];
        }
        if (!stacks_define(&model->stacks, (stack_id)values[0], frames, count - 1))
            return false;
    }
    return true;
}

bool definitions_read_tags(struct model *model, const cJSON *message) {
    if (json_integer(message, "first") != (int64_t)model->tags.ends.count)
        return false;
    const cJSON *set, *tag;
    cJSON_ArrayForEach (set, json_get(message, "sets")) {
        struct tag list[TAGS_MAX_KEYS];
        size_t count = 0, names = model->names.texts.count;
        cJSON_ArrayForEach (tag, set) {
            int64_t values[2];
            if (count == TAGS_MAX_KEYS || json_integers(tag, values, 2) < 2 ||
                !is_below(values[0], names) || !is_below(values[1], names))
                return false;
            list[count++] = (struct tag){(name_id)values[0], (name_id)values[1]};
        }
        if (!tags_define(&model->tags, list, count))
            return false;
    }
    return true;
}

bool definitions_read_profile(struct model *model, const cJSON *message) {
    struct profile profile = {
        .name = definitions_name(model, message, "name"),
        .period_name = definitions_name(model, message, "period_name"),
        .period_unit = definitions_name(model, message, "period_unit"),
        .period = json_integer(message, "period"),
        .default_measure = (size_t)json_integer(message, "default"),
        .spare_name = definitions_name(model, message, "spare_name"),
    };
    const cJSON *measure;
    cJSON_ArrayForEach (measure, json_get(message, "measures")) {
        int64_t track = json_integer(measure, "track"),
                extra = json_integer(measure, "extra_track"),
                variance = json_integer(measure, "variance_track");
        if (profile.measure_count == PROFILE_MAX_MEASURES || !is_below(track, TRACK_LIMIT) ||
            !is_below(extra, TRACK_LIMIT) || !is_below(variance, TRACK_LIMIT))
            return false;
        profile.measures[profile.measure_count++] = (struct measure){
            .name = definitions_name(model, measure, "name"),
            .unit = definitions_name(model, measure, "unit"),
            .track = (track_id)track,
            .extra_track = (track_id)extra,
            .variance_track = (track_id)variance,
            .uses_count = strcmp(json_text(measure, "column"), "count") == 0,
            .scale = MAX(json_integer(measure, "scale"), 1),
        };
    }
    return profile.default_measure < profile.measure_count &&
           catalog_add_profile(&model->catalog, &profile);
}

bool definitions_read_series(struct model *model, const cJSON *message) {
    int64_t id = json_integer(message, "id");
    if (!is_below(id, SERIES_MAX))
        return false;
    model->catalog.series[id] = (struct series){
        .name = definitions_name(model, message, "name"),
        .unit = definitions_name(model, message, "unit"),
        .is_flow = json_flag(message, "flow"),
        .scale = MAX(json_integer(message, "scale"), 1),
    };
    return true;
}

bool definitions_read_host(struct model *model, const cJSON *message) {
    int64_t started = json_integer(message, "started");
    model->host = (struct host){
        .name = definitions_name(model, message, "name"),
        .command = definitions_name(model, message, "command"),
        .pid = (int32_t)json_integer(message, "pid"),
        .started = CLAMP(started, 0, RANGE_END),
        .has_probes = json_flag(message, "probes"),
    };
    return true;
}

bool definitions_read_sampling(struct model *model, const cJSON *message) {
    model->sampling = (struct sampling){
        .hz = json_integer(message, "hz"),
        .heap_rate = json_integer(message, "heap_rate"),
        .probes = definitions_name(model, message, "probes"),
        .later_probes = model->sampling.later_probes,
    };
    return true;
}

bool definitions_read_later_probes(struct model *model, const cJSON *message) {
    model->sampling.later_probes = definitions_name(model, message, "probes");
    return true;
}

bool definitions_read_sampler(struct model *model, const cJSON *message) {
    model->sampler = definitions_name(model, message, "name");
    return true;
}

bool definitions_read_notice(struct model *model, const cJSON *message) {
    name_id notice = definitions_name(model, message, "text");
    if (notice && model->notices.count < MODEL_MAX_NOTICES)
        array_push(&model->notices, notice);
    return true;
}
