#include "core/stream/reader.h"

#include "core/stream/base64.h"
#include "core/stream/definitions.h"
#include "core/stream/turn_lists.h"

#include <inttypes.h>

void stream_reader_init(struct stream_reader *reader, struct model *model) {
    *reader = (struct stream_reader){.model = model};
}

void stream_reader_free(struct stream_reader *reader) {
    array_free(&reader->line);
    batch_free(&reader->batch);
}

static bool task_is_defined(const struct model *model, const struct task *task) {
    return task->process < model->names.texts.count && task->thread < model->names.texts.count;
}

static bool batch_makes_sense(const struct model *model, const struct batch *batch) {
    size_t stacks = model->stacks.links.count, tags = model->tags.ends.count;
    array_each (sample, &batch->samples)
        if (sample->stack >= stacks || sample->tags >= tags || sample->track >= TRACK_LIMIT ||
            !task_is_defined(model, &sample->task))
            return false;
    array_each (row, &batch->threads)
        if (row->stack >= stacks || row->tags >= tags || row->created_by >= stacks ||
            row->lock >= model->names.texts.count || !task_is_defined(model, &row->task) ||
            magnitude(row->since) > RANGE_END)
            return false;
    return batch->from >= history_end(&model->history) && batch->to >= batch->from &&
           batch->to < RANGE_END && turn_lists_make_sense(model, batch);
}

/* A viewer from before tags copies packed slices into its recordings as they are, but not the
 * definitions of their tags. Returns whether any were dropped. */
static bool drop_undefined_tags(const struct model *model, struct batch *batch) {
    bool has_dropped = false;
    if (model->tags.keys.count)
        return false;
    array_each (sample, &batch->samples) {
        has_dropped |= sample->tags != TAGS_NONE;
        sample->tags = TAGS_NONE;
    }
    array_each (row, &batch->threads) {
        has_dropped |= row->tags != TAGS_NONE;
        row->tags = TAGS_NONE;
    }
    return turn_lists_drop_tags(batch) || has_dropped;
}

/* Returns the slice, which the history owns, or NULL. */
static struct slice *append_packed(struct stream_reader *reader, const cJSON *message) {
    struct buffer bytes = {0};
    bool is_good = base64_decode(json_text(message, "packed"), &bytes);
    struct slice *slice = slice_from_bytes(json_integer(message, "from"),
                                           json_integer(message, "to"), bytes.items, bytes.count);
    array_free(&bytes);
    is_good = is_good && slice_unpack(slice, SLICE_ALL, &reader->batch);
    bool needs_repacking = is_good && drop_undefined_tags(reader->model, &reader->batch);
    is_good = is_good && batch_makes_sense(reader->model, &reader->batch);
    if (!is_good || needs_repacking) {
        slice_release(slice);
        return is_good ? model_append(reader->model, &reader->batch) : NULL;
    }
    history_append(&reader->model->history, slice);
    return slice;
}

static bool read_past(struct stream_reader *reader, const cJSON *message) {
    if (!append_packed(reader, message))
        return false;
    if (reader->model->history.bytes > reader->model->history.budget)
        history_coarsen(&reader->model->history, &reader->model->catalog);
    return true;
}

static struct thread_row read_thread(const struct model *model, const cJSON *thread) {
    enum thread_state state = thread_state_parse(json_text(thread, "state"));
    const cJSON *last_wait = json_get(thread, "last_wait");
    return (struct thread_row){
        .task = {(int32_t)json_integer(thread, "pid"), (int32_t)json_integer(thread, "tid"),
                 (name_id)json_integer(thread, "process"), definitions_name(model, thread, "name")},
        .state = state,
        .last_wait = last_wait ? thread_state_parse(json_as_text(last_wait)) : state,
        .stack = (stack_id)json_integer(thread, "stack"),
        .created_by = (stack_id)json_integer(thread, "created_by"),
        .blocked_by = (int32_t)json_integer(thread, "blocked_by"),
        .lock = definitions_name(model, thread, "lock"),
        .since = json_integer(thread, "since"),
        .began_earlier = json_flag(thread, "began_earlier"),
        .tags = (tags_id)json_integer(thread, "tags"),
        .born = json_flag(thread, "born"),
        .folded = json_integer(thread, "folded"),
        .cpu_ns = json_integer(thread, "cpu_ns"),
        .runnable_ns = json_integer(thread, "runnable_ns"),
        .switches = json_integer(thread, "switches"),
        .faults = json_integer(thread, "faults"),
    };
}

/* A built-in series goes by its name and a custom one by its id. Gives SERIES_MAX for neither. */
static size_t series_of_key(const struct model *model, const char *key) {
    name_id name = names_find(&model->names, key);
    for (size_t id = 0; name && id < SERIES_FIRST_CUSTOM; id++)
        if (model->catalog.series[id].name == name)
            return id;
    unsigned long id = strtoul(key, NULL, 10);
    return id >= SERIES_FIRST_CUSTOM && id < SERIES_MAX ? id : SERIES_MAX;
}

static void read_readings(const struct model *model, const cJSON *process, struct batch *batch) {
    int32_t pid = (int32_t)json_integer(process, "pid");
    const cJSON *field;
    cJSON_ArrayForEach (field, process) {
        size_t series = field->string ? series_of_key(model, field->string) : SERIES_MAX;
        if (series < SERIES_MAX)
            array_push(&batch->readings,
                       (struct reading){pid, (series_id)series, json_as_integer(field)});
    }
}

static struct slice *append_spelt_out(struct stream_reader *reader, const cJSON *message) {
    struct model *model = reader->model;
    struct batch *batch = &reader->batch;
    batch_clear(batch);
    batch->from = json_integer(message, "from");
    batch->to = json_integer(message, "to");
    const cJSON *item;
    cJSON_ArrayForEach (item, json_get(message, "processes"))
        read_readings(model, item, batch);
    cJSON_ArrayForEach (item, json_get(message, "threads"))
        array_push(&batch->threads, read_thread(model, item));
    cJSON_ArrayForEach (item, json_get(message, "counts")) {
        int64_t v[8];
        if (json_integers(item, v, COUNT_OF(v)) < COUNT_OF(v))
            return NULL;
        array_push(&batch->samples, (struct sample){.track = (track_id)v[0],
                                                    .stack = (stack_id)v[1],
                                                    .count = v[2],
                                                    .value = v[3],
                                                    .task = {(int32_t)v[4], (int32_t)v[5],
                                                             (name_id)v[6], (name_id)v[7]}});
    }
    size_t tagged = 0;
    cJSON_ArrayForEach (item, json_get(message, "tags")) {
        if (tagged == batch->samples.count)
            return NULL;
        batch->samples.items[tagged++].tags = (tags_id)json_as_integer(item);
    }
    if (!turn_lists_read(message, batch))
        return NULL;
    return batch_makes_sense(model, batch) ? model_append(model, batch) : NULL;
}

static bool read_tick(struct stream_reader *reader, const cJSON *message) {
    struct model *model = reader->model;
    struct slice *slice = json_get(message, "packed") ? append_packed(reader, message)
                                                      : append_spelt_out(reader, message);
    if (!slice)
        return false;
    if (reader->on_tick)
        reader->on_tick(reader->context, slice);
    history_coarsen(&model->history, &model->catalog);
    return true;
}

static bool read_live(struct stream_reader *reader, const cJSON *message) {
    return reader->is_live = true;
}

static bool read_synced(struct stream_reader *reader, const cJSON *message) {
    reader->syncs++;
    return true;
}

static bool read_restart(struct stream_reader *reader, const cJSON *message) {
    history_clear(&reader->model->history);
    reader->is_live = false;
    reader->restarts++;
    return true;
}

static bool read_end(struct stream_reader *reader, const cJSON *message) {
    reader->model->end_reason = definitions_name(reader->model, message, "reason");
    if (json_get(message, "whole"))
        reader->model->runs = json_flag(message, "whole") ? 1 : RUNS_CUT_SHORT;
    return reader->is_complete = true;
}

static const struct {
    const char *type;
    bool (*read_event)(struct stream_reader *reader, const cJSON *message);
    bool (*read_definition)(struct model *model, const cJSON *message);
} message_types[] = {
    {"tick", .read_event = read_tick},
    {"past", .read_event = read_past},
    {"live", .read_event = read_live},
    {"synced", .read_event = read_synced},
    {"restart", .read_event = read_restart},
    {"end", .read_event = read_end},
    {"names", .read_definition = definitions_read_names},
    {"module", .read_definition = definitions_read_module},
    {"frames", .read_definition = definitions_read_frames},
    {"stacks", .read_definition = definitions_read_stacks},
    {"tags", .read_definition = definitions_read_tags},
    {"profile", .read_definition = definitions_read_profile},
    {"later_profile", .read_definition = definitions_read_profile},
    {"series", .read_definition = definitions_read_series},
    {"host", .read_definition = definitions_read_host},
    {"sampling", .read_definition = definitions_read_sampling},
    {"later_probes", .read_definition = definitions_read_later_probes},
    {"sampler", .read_definition = definitions_read_sampler},
    {"notice", .read_definition = definitions_read_notice},
};

static bool read_greeting(struct stream_reader *reader, const cJSON *message, struct error *error) {
    int64_t version = json_integer(message, "version");
    if (strcmp(json_text(message, "type"), "hello") != 0 || version < 1)
        return fail(error, "it is not a proftop stream: it does not start with a greeting");
    if (version > STREAM_VERSION)
        return fail(error,
                    "it has format version %" PRId64
                    ", and this proftop reads up to version %d; upgrade proftop",
                    version, STREAM_VERSION);
    return reader->has_greeting = true;
}

static bool read_message(struct stream_reader *reader, const cJSON *message, struct error *error) {
    if (!reader->has_greeting)
        return read_greeting(reader, message, error);
    if (!message)
        return fail(error, "the stream is damaged: a line is not a JSON object");
    const char *type = json_text(message, "type");
    if (strcmp(type, "error") == 0)
        return fail(error, "%s", json_text(message, "text"));
    if (strcmp(type, "hello") == 0)
        return fail(error, "another recording is joined to it; merge them with proftop convert");
    for (size_t i = 0; i < COUNT_OF(message_types); i++) {
        if (strcmp(type, message_types[i].type) != 0)
            continue;
        bool is_good = message_types[i].read_event
                           ? message_types[i].read_event(reader, message)
                           : message_types[i].read_definition(reader->model, message);
        return is_good ||
               fail(error, "the stream is damaged: a \"%s\" message makes no sense", type);
    }
    return true; /* Later versions may add messages. */
}

bool stream_reader_feed(struct stream_reader *reader, const char *bytes, size_t size,
                        struct error *error) {
    while (size) {
        const char *newline = memchr(bytes, '\n', size);
        size_t length = newline ? (size_t)(newline - bytes) + 1 : size;
        if (!reader->has_greeting && reader->line.count == 0 && *bytes != '{')
            return read_greeting(reader, NULL, error);
        if (reader->line.count + length > STREAM_MAX_LINE)
            return fail(error, "the stream has a line of over %d MiB", STREAM_MAX_LINE >> 20);
        buffer_add(&reader->line, bytes, length);
        bytes += length;
        size -= length;
        if (!newline)
            break;
        cJSON *message = json_parse_object(reader->line.items, reader->line.count);
        bool is_good = read_message(reader, message, error);
        cJSON_Delete(message);
        reader->line.count = 0;
        if (!is_good)
            return false;
    }
    return true;
}
