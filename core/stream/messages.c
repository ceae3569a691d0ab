#include "core/stream/messages.h"

#include "core/stream/base64.h"
#include "core/stream/reader.h"

#include <inttypes.h>

static void begin(struct buffer *out, const char *type) {
    buffer_format(out, "{\"type\":\"%s\"", type);
}

static void end(struct buffer *out) {
    buffer_add_text(out, "}\n");
}

/* Adds a comma unless this is the first thing in its list or object. */
static void separate(struct buffer *out) {
    if (array_last(out) != '[' && array_last(out) != '{')
        buffer_add(out, ",", 1);
}

static void open_item(struct buffer *out, const char *bracket) {
    separate(out);
    buffer_add_text(out, bracket);
}

static void key(struct buffer *out, const char *name) {
    open_item(out, "\"");
    buffer_add_text(out, name);
    buffer_add_text(out, "\":");
}

static void open_list(struct buffer *out, const char *name) {
    key(out, name);
    buffer_add_text(out, "[");
}

static void integer(struct buffer *out, const char *name, int64_t value) {
    key(out, name);
    buffer_add_integer(out, value);
}

static void integer_unless_zero(struct buffer *out, const char *name, int64_t value) {
    if (value)
        integer(out, name, value);
}

static void text(struct buffer *out, const char *name, const char *value) {
    key(out, name);
    buffer_add_json(out, value);
}

static void flag(struct buffer *out, const char *name, bool value) {
    key(out, name);
    buffer_add_text(out, value ? "true" : "false");
}

static void address(struct buffer *out, const char *name, uint64_t value) {
    key(out, name);
    buffer_format(out, "\"0x%" PRIx64 "\"", value);
}

static void integers(struct buffer *out, const int64_t *values, size_t count) {
    open_item(out, "[");
    for (size_t i = 0; i < count; i++) {
        separate(out);
        buffer_add_integer(out, values[i]);
    }
    buffer_add_text(out, "]");
}

void message_simple(struct buffer *out, const char *type, const char *name, const char *value) {
    begin(out, type);
    if (name)
        text(out, name, value);
    end(out);
}

void message_end(struct buffer *out, const struct model *model) {
    begin(out, "end");
    text(out, "reason", model_text(model, model->end_reason));
    if (model->runs != RUNS_UNSAID)
        flag(out, "whole", model->runs > 0);
    end(out);
}

void message_hello(struct buffer *out, const struct model *model) {
    begin(out, "hello");
    integer(out, "version", STREAM_VERSION);
    text(out, "writer", "proftop " PACKAGE_VERSION);
    integer(out, "pid", model->host.pid);
    text(out, "name", model_text(model, model->host.name));
    end(out);
}

void message_host(struct buffer *out, const struct model *model) {
    begin(out, "host");
    integer(out, "pid", model->host.pid);
    text(out, "name", model_text(model, model->host.name));
    text(out, "command", model_text(model, model->host.command));
    integer(out, "started", model->host.started);
    flag(out, "probes", model->host.has_probes);
    end(out);
}

void message_sampling(struct buffer *out, const struct model *model) {
    begin(out, "sampling");
    integer(out, "hz", model->sampling.hz);
    integer(out, "heap_rate", model->sampling.heap_rate);
    text(out, "probes", model_text(model, model->sampling.probes));
    end(out);
}

void message_names(struct buffer *out, const struct model *model, size_t first, size_t count) {
    begin(out, "names");
    integer(out, "first", (int64_t)first);
    open_list(out, "names");
    for (size_t i = first; i < first + count; i++) {
        separate(out);
        buffer_add_json(out, model_text(model, (name_id)i));
    }
    buffer_add_text(out, "]}\n");
}

void message_module(struct buffer *out, const struct model *model, module_id id) {
    const struct module *module = &model->frames.modules.items[id];
    begin(out, "module");
    integer(out, "id", id);
    text(out, "path", model_text(model, module->path));
    text(out, "build_id", model_text(model, module->build_id));
    address(out, "start", module->start);
    address(out, "limit", module->limit);
    address(out, "offset", module->offset);
    end(out);
}

void message_frames(struct buffer *out, const struct model *model, const frame_id *ids,
                    size_t first, size_t count) {
    begin(out, "frames");
    open_list(out, "frames");
    for (size_t i = first; i < first + count; i++) {
        frame_id id = ids ? ids[i] : (frame_id)i;
        const struct frame *frame = &model->frames.all.items[id];
        const struct source_line *lines = frames_lines(&model->frames, id);
        open_item(out, "{");
        integer(out, "id", id);
        integer_unless_zero(out, "module", frame->module);
        if (frame->address)
            address(out, "address", frame->address);
        open_list(out, "lines");
        for (size_t k = 0; k < frame->line_count; k++)
            integers(out, (const int64_t[]){lines[k].function, lines[k].file, lines[k].line}, 3);
        buffer_add_text(out, "]}");
    }
    buffer_add_text(out, "]}\n");
}

void message_stacks(struct buffer *out, const struct model *model, size_t first, size_t count) {
    begin(out, "stacks");
    integer(out, "first", (int64_t)first);
    open_list(out, "stacks");
    for (size_t i = first; i < first + count; i++) {
        const struct stack_link *link = &model->stacks.links.items[i];
        int64_t values[1 + STACK_LINK_FRAMES] = {link->parent};
        for (size_t k = 0; k < link->count; k++)
            values[1 + k] = link->frames[k];
        integers(out, values, 1 + (size_t)link->count);
    }
    buffer_add_text(out, "]}\n");
}

void message_tags(struct buffer *out, const struct model *model, size_t first, size_t count) {
    begin(out, "tags");
    integer(out, "first", (int64_t)first);
    open_list(out, "sets");
    for (size_t i = first; i < first + count; i++) {
        struct tag_list list = tags_list(&model->tags, (tags_id)i);
        open_item(out, "[");
        array_each (tag, &list)
            integers(out, (const int64_t[]){tag->key, tag->value}, 2);
        buffer_add_text(out, "]");
    }
    buffer_add_text(out, "]}\n");
}

void message_profile(struct buffer *out, const struct model *model, const struct profile *profile) {
    begin(out, "profile");
    text(out, "name", model_text(model, profile->name));
    text(out, "period_name", model_text(model, profile->period_name));
    text(out, "period_unit", model_text(model, profile->period_unit));
    integer(out, "period", profile->period);
    integer(out, "default", (int64_t)profile->default_measure);
    open_list(out, "measures");
    for (size_t i = 0; i < profile->measure_count; i++) {
        const struct measure *measure = &profile->measures[i];
        open_item(out, "{");
        text(out, "name", model_text(model, measure->name));
        text(out, "unit", model_text(model, measure->unit));
        integer(out, "track", measure->track);
        integer_unless_zero(out, "extra_track", measure->extra_track);
        integer_unless_zero(out, "variance_track", measure->variance_track);
        text(out, "column", measure->uses_count ? "count" : "value");
        integer(out, "scale", measure->scale);
        buffer_add_text(out, "}");
    }
    buffer_add_text(out, "]}\n");
}

void message_series(struct buffer *out, const struct model *model, series_id id) {
    const struct series *series = &model->catalog.series[id];
    begin(out, "series");
    integer(out, "id", id);
    text(out, "name", model_text(model, series->name));
    text(out, "unit", model_text(model, series->unit));
    flag(out, "flow", series->is_flow);
    flag(out, "custom", id >= SERIES_FIRST_CUSTOM);
    integer(out, "scale", series->scale);
    end(out);
}

static void begin_slice(struct buffer *out, const char *type, const struct slice *slice) {
    begin(out, type);
    integer(out, "from", slice->from);
    integer(out, "to", slice->to);
}

void message_packed(struct buffer *out, const char *type, const struct slice *slice) {
    begin_slice(out, type, slice);
    buffer_add_text(out, ",\"packed\":\"");
    base64_encode(slice->bytes, slice->size, out);
    buffer_add_text(out, "\"}\n");
}

static void thread(struct buffer *out, const struct model *model, const struct thread_row *row) {
    open_item(out, "{");
    integer(out, "pid", row->task.pid);
    integer(out, "tid", row->task.tid);
    text(out, "name", model_text(model, row->task.thread));
    integer(out, "process", row->task.process);
    text(out, "state", thread_state_name(row->state));
    if (row->last_wait != row->state)
        text(out, "last_wait", thread_state_name(row->last_wait));
    integer(out, "since", row->since);
    integer(out, "stack", row->stack);
    integer_unless_zero(out, "tags", row->tags);
    integer_unless_zero(out, "created_by", row->created_by);
    integer_unless_zero(out, "blocked_by", row->blocked_by);
    if (row->lock)
        text(out, "lock", model_text(model, row->lock));
    if (row->born)
        flag(out, "born", true);
    integer_unless_zero(out, "folded", row->folded);
    integer_unless_zero(out, "cpu_ns", row->cpu_ns);
    integer_unless_zero(out, "runnable_ns", row->runnable_ns);
    integer_unless_zero(out, "switches", row->switches);
    integer_unless_zero(out, "faults", row->faults);
    buffer_add_text(out, "}");
}

static void readings(struct buffer *out, const struct model *model, const struct batch *batch) {
    open_list(out, "processes");
    for (size_t i = 0, count = batch->readings.count; i < count;) {
        int32_t pid = batch->readings.items[i].pid;
        open_item(out, "{");
        integer(out, "pid", pid);
        for (; i < count && batch->readings.items[i].pid == pid; i++) {
            const struct reading *reading = &batch->readings.items[i];
            separate(out);
            if (reading->series < SERIES_FIRST_CUSTOM)
                buffer_add_json(out,
                                model_text(model, model->catalog.series[reading->series].name));
            else
                buffer_format(out, "\"%u\"", reading->series);
            buffer_add_text(out, ":");
            buffer_add_integer(out, reading->value);
        }
        buffer_add_text(out, "}");
    }
    buffer_add_text(out, "]");
}

/* A list of its own, since scripts take each of the counts for eight numbers. */
static void tags_of_counts(struct buffer *out, const struct batch *batch) {
    size_t count = batch->samples.count;
    while (count && !batch->samples.items[count - 1].tags)
        count--;
    if (count == 0)
        return;
    open_list(out, "tags");
    for (size_t i = 0; i < count; i++) {
        separate(out);
        buffer_add_integer(out, batch->samples.items[i].tags);
    }
    buffer_add_text(out, "]");
}

void message_tick(struct buffer *out, const struct model *model, const struct slice *slice) {
    /* Some 4,000 threads: spelt out, more than that is more than a viewer can keep up with. */
    enum { MAX_SPELT_OUT_BYTES = 128 * 1024 };
    if (slice->size > MAX_SPELT_OUT_BYTES) {
        message_packed(out, "tick", slice);
        return;
    }
    struct batch batch = {0};
    slice_unpack(slice, SLICE_ALL, &batch);
    begin_slice(out, "tick", slice);
    readings(out, model, &batch);
    open_list(out, "threads");
    array_each (row, &batch.threads)
        thread(out, model, row);
    buffer_add_text(out, "]");
    open_list(out, "counts");
    array_each (sample, &batch.samples) {
        const struct task *task = &sample->task;
        integers(out,
                 (const int64_t[]){sample->track, sample->stack, sample->count, sample->value,
                                   task->pid, task->tid, task->process, task->thread},
                 8);
    }
    buffer_add_text(out, "]");
    tags_of_counts(out, &batch);
    end(out);
    batch_free(&batch);
}
