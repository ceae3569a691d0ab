/* V8's .cpuprofile, from node --cpu-prof or Chrome's DevTools: the nodes of a call tree, and for
 * each sample its node and the microseconds since the one before. */
#include "core/base/clock.h"
#include "core/base/text.h"
#include "core/formats/json_read.h"

#include <inttypes.h>

struct node {
    const cJSON *json;
    struct node *parent;
    frame_id frame;
    stack_id stack;
    bool is_root, has_stack;
};

struct cpuprofile_reader {
    struct sample_log log;
    struct error *error;
    ARRAY(struct node) nodes;
    struct map positions; /* From an id to its place in `nodes`, from 1. */
    size_t stack_frames;
};

/* A program has many functions without a name, so each is named after where it is. */
static frame_id read_frame(struct cpuprofile_reader *reader, const cJSON *frame) {
    struct names *names = &reader->log.import.model->names;
    const char *function = json_text(frame, "functionName"), *url = json_text(frame, "url");
    const char *file = text_starts_with(url, "file://") ? url + strlen("file://") : url;
    int64_t from_zero = json_integer(frame, "lineNumber");
    uint32_t number =
        *file && from_zero >= 0 && from_zero < INT32_MAX ? (uint32_t)from_zero + 1 : 0;
    struct buffer name = {0};
    if (*function || !*file)
        buffer_add_text(&name, *function ? function : "(anonymous)");
    else
        buffer_format(&name, "(anonymous %s:%" PRIu32 ")", text_basename(file), number);
    struct source_line line = {names_intern_bytes(names, name.items, name.count),
                               names_intern_bytes(names, file, strlen(file)), number};
    array_free(&name);
    return import_frame(&reader->log.import, 0, &line, 1);
}

static struct node *find_node(struct cpuprofile_reader *reader, const cJSON *id) {
    uint64_t position = map_get(&reader->positions, (uint64_t)json_as_integer(id));
    if (!position)
        error_set(reader->error, "node %" PRId64 " is used but not defined", json_as_integer(id));
    return position ? &reader->nodes.items[position - 1] : NULL;
}

static bool link_nodes(struct cpuprofile_reader *reader, struct node *parent, struct node *child) {
    if (!parent || !child)
        return false;
    if (child->parent && child->parent != parent)
        return fail(reader->error, "node %" PRId64 " has two parents",
                    json_integer(child->json, "id"));
    child->parent = parent;
    return true;
}

static bool read_nodes(struct cpuprofile_reader *reader, const cJSON *nodes) {
    const cJSON *item;
    cJSON_ArrayForEach (item, nodes) {
        const cJSON *frame = json_get(item, "callFrame");
        int64_t id = json_integer(item, "id");
        if (map_get(&reader->positions, (uint64_t)id))
            return fail(reader->error, "node %" PRId64 " is defined twice", id);
        array_push(&reader->nodes,
                   (struct node){.json = item,
                                 .frame = read_frame(reader, frame),
                                 .is_root = !strcmp(json_text(frame, "functionName"), "(root)")});
        map_set(&reader->positions, (uint64_t)id, reader->nodes.count);
    }
    /* A profile that was taken out of a trace names parents instead of children. */
    array_each (node, &reader->nodes) {
        const cJSON *parent = json_get(node->json, "parent");
        if (json_as_integer(parent) && !link_nodes(reader, find_node(reader, parent), node))
            return false;
        cJSON_ArrayForEach (item, json_get(node->json, "children"))
            if (!link_nodes(reader, node, find_node(reader, item)))
                return false;
    }
    return true;
}

static bool find_stack(struct cpuprofile_reader *reader, struct node *leaf) {
    struct import *import = &reader->log.import;
    if (leaf->has_stack)
        return true;
    size_t depth = 0;
    for (const struct node *node = leaf; node && !node->is_root; node = node->parent)
        if (++depth > reader->nodes.count)
            return fail(reader->error, "its nodes form a cycle");
    if (!json_read_count_frames(&reader->stack_frames, depth, reader->error))
        return false;
    array_cover(&import->frames, depth);
    for (const struct node *node = leaf; node && depth; node = node->parent)
        import->frames.items[--depth] = node->frame;
    leaf->stack = import_stack(import);
    leaf->has_stack = true;
    if (strcmp(model_leaf_name(import->model, leaf->stack), "(idle)") == 0)
        reader->log.idle_stack = leaf->stack;
    return true;
}

static bool add_samples(struct cpuprofile_reader *reader, struct node *node, int64_t count,
                        int64_t from, int64_t length) {
    if (!node || !find_stack(reader, node))
        return false;
    struct sample sample = {
        .stack = node->stack, .track = sample_log_track(0), .count = count, .value = length};
    if (from == SAMPLE_LOG_NO_TIME)
        sample_log_add(&reader->log, from, sample);
    else
        sample_log_add_span(&reader->log, from, sample);
    return true;
}

static bool advance(struct cpuprofile_reader *reader, const cJSON *delta, int64_t *clock) {
    int64_t step;
    return (json_read_scale(cJSON_GetNumberValue(delta), MICROSECOND, &step) &&
            magnitude(*clock += step) < SAMPLE_LOG_MAX_TIME) ||
           fail(reader->error, "one of \"timeDeltas\" is not a number in range");
}

/* A sample lasts until the next. V8's clock may step back a little, which takes no time here. */
static bool read_timed(struct cpuprofile_reader *reader, const cJSON *root) {
    const cJSON *samples = json_get(root, "samples"), *deltas = json_get(root, "timeDeltas");
    if (cJSON_GetArraySize(samples) != cJSON_GetArraySize(deltas))
        return fail(reader->error, "\"samples\" and \"timeDeltas\" differ in length");
    int64_t clock = 0, end;
    if (!json_read_scale(cJSON_GetNumberValue(json_get(root, "endTime")) -
                             cJSON_GetNumberValue(json_get(root, "startTime")),
                         MICROSECOND, &end))
        end = 0;
    const cJSON *delta = deltas->child, *id;
    if (!advance(reader, delta, &clock))
        return false;
    int64_t from = clock;
    cJSON_ArrayForEach (id, samples) {
        delta = delta ? delta->next : NULL;
        if (delta && !advance(reader, delta, &clock))
            return false;
        int64_t to = MAX(from, delta ? clock : end);
        if (!add_samples(reader, find_node(reader, id), 1, from, to - from))
            return false;
        from = to;
    }
    return true;
}

/* The samples and their times are optional. Without them, each node says how often it was hit. */
static bool read_untimed(struct cpuprofile_reader *reader, const cJSON *samples) {
    const cJSON *id;
    cJSON_ArrayForEach (id, samples)
        if (!add_samples(reader, find_node(reader, id), 1, SAMPLE_LOG_NO_TIME, 0))
            return false;
    array_each (node, &reader->nodes) {
        int64_t hits = samples ? 0 : json_integer(node->json, "hitCount");
        if (hits > 0 && !add_samples(reader, node, hits, SAMPLE_LOG_NO_TIME, 0))
            return false;
    }
    return true;
}

/* V8 samples a thread that waits too, so the time is not called CPU time. */
static void describe(struct sample_log *log, bool is_timed) {
    struct names *names = &log->import.model->names;
    array_push(&log->profiles, (struct logged_profile){{names_intern(names, "cpu"), .period = 1},
                                                       names_intern(names, "busy"),
                                                       .charts_time = true});
    sample_log_measure(log, 0, "samples", "count", true);
    if (is_timed)
        sample_log_measure(log, 0, "time", "nanoseconds", false);
    struct profile *profile = &log->profiles.items->profile;
    profile->period_name = profile->measures[profile->measure_count - 1].name;
    profile->period_unit = profile->measures[profile->measure_count - 1].unit;
}

static const cJSON *filled_list(const cJSON *object, const char *key) {
    const cJSON *list = json_get(object, key);
    return cJSON_IsArray(list) && list->child ? list : NULL;
}

static bool recognizes(const cJSON *root) {
    const cJSON *nodes = filled_list(root, "nodes");
    return nodes && json_get(nodes->child, "callFrame");
}

static bool read_cpuprofile(struct model *model, const cJSON *root, struct error *error) {
    struct cpuprofile_reader reader = {.log.import.model = model, .error = error};
    const cJSON *samples = filled_list(root, "samples");
    bool is_timed = samples && filled_list(root, "timeDeltas");
    describe(&reader.log, is_timed);
    bool is_read = read_nodes(&reader, json_get(root, "nodes")) &&
                   (is_timed ? read_timed(&reader, root) : read_untimed(&reader, samples)) &&
                   sample_log_finish(&reader.log, error);
    array_free(&reader.nodes);
    map_free(&reader.positions);
    sample_log_free(&reader.log);
    return is_read || fail(error, "bad V8 profile: %s", error->message);
}

const struct reader cpuprofile_reader = {.recognizes_json = recognizes,
                                         .read_json = read_cpuprofile};
