#include "core/stream/messages.h"

#include "core/base/json_stream.h"
#include "core/stream/base64.h"
#include "core/stream/reader.h"
#include "core/stream/turn_lists.h"

#include <inttypes.h>
#include <stdio.h>

static void begin(struct buffer *out, const char *type) {
    json_stream_open_root(out);
    json_stream_text(out, "type", type);
}

static void end(struct buffer *out) {
    json_stream_close_object(out);
    buffer_add_text(out, "\n");
}

static void integer_unless_zero(struct buffer *out, const char *key, int64_t value) {
    if (value)
        json_stream_integer(out, key, value);
}

static void name(struct buffer *out, const char *key, const struct model *model, name_id id) {
    json_stream_text(out, key, model_text(model, id));
}

/* A string, since a reader's double would round it. */
static void address(struct buffer *out, const char *key, uint64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "0x%" PRIx64, value);
    json_stream_text(out, key, digits);
}

static void integers(struct buffer *out, const int64_t *values, size_t count) {
    json_stream_open_list(out, NULL);
    for (size_t i = 0; i < count; i++)
        json_stream_integer(out, NULL, values[i]);
    json_stream_close_list(out);
}

void message_simple(struct buffer *out, const char *type, const char *key, const char *text) {
    begin(out, type);
    if (key)
        json_stream_text(out, key, text);
    end(out);
}

void message_end(struct buffer *out, const struct model *model) {
    begin(out, "end");
    name(out, "reason", model, model->end_reason);
    if (model->runs != RUNS_UNSAID)
        json_stream_flag(out, "whole", model->runs > 0);
    end(out);
}

void message_hello(struct buffer *out, const struct model *model) {
    begin(out, "hello");
    json_stream_integer(out, "version", STREAM_VERSION);
    json_stream_text(out, "writer", "proftop " PACKAGE_VERSION);
    json_stream_integer(out, "pid", model->host.pid);
    name(out, "name", model, model->host.name);
    end(out);
}

void message_host(struct buffer *out, const struct model *model) {
    begin(out, "host");
    json_stream_integer(out, "pid", model->host.pid);
    name(out, "name", model, model->host.name);
    name(out, "command", model, model->host.command);
    json_stream_integer(out, "started", model->host.started);
    json_stream_flag(out, "probes", model->host.has_probes);
    end(out);
}

void message_sampling(struct buffer *out, const struct model *model) {
    begin(out, "sampling");
    json_stream_integer(out, "hz", model->sampling.hz);
    json_stream_integer(out, "heap_rate", model->sampling.heap_rate);
    name(out, "probes", model, model->sampling.probes);
    end(out);
}

void message_names(struct buffer *out, const struct model *model, size_t first, size_t count) {
    begin(out, "names");
    json_stream_integer(out, "first", (int64_t)first);
    json_stream_open_list(out, "names");
    for (size_t i = first; i < first + count; i++)
        name(out, NULL, model, (name_id)i);
    json_stream_close_list(out);
    end(out);
}

void message_module(struct buffer *out, const struct model *model, module_id id) {
    const struct module *module = &model->frames.modules.items[id];
    begin(out, "module");
    json_stream_integer(out, "id", id);
    name(out, "path", model, module->path);
    name(out, "build_id", model, module->build_id);
    address(out, "start", module->start);
    address(out, "limit", module->limit);
    address(out, "offset", module->offset);
    end(out);
}

void message_frames(struct buffer *out, const struct model *model, const frame_id *ids,
                    size_t first, size_t count) {
    begin(out, "frames");
    json_stream_open_list(out, "frames");
    for (size_t i = first; i < first + count; i++) {
        frame_id id = ids ? ids[i] : (frame_id)i;
        const struct frame *frame = &model->frames.all.items[id];
        const struct source_line *lines = frames_lines(&model->frames, id);
        json_stream_open_object(out, NULL);
        json_stream_integer(out, "id", id);
        integer_unless_zero(out, "module", frame->module);
        if (frame->address)
            address(out, "address", frame->address);
        json_stream_open_list(out, "lines");
        for (size_t k = 0; k < frame->line_count; k++)
            integers(out, (const int64_t[]){lines[k].function, lines[k].file, lines[k].line}, 3);
        json_stream_close_list(out);
        json_stream_close_object(out);
    }
    json_stream_close_list(out);
    end(out);
}

void message_stacks(struct buffer *out, const struct model *model, size_t first, size_t count) {
    begin(out, "stacks");
    json_stream_integer(out, "first", (int64_t)first);
    json_stream_open_list(out, "stacks");
    for (size_t i = first; i < first + count; i++) {
        const struct stack_link *link = &model->stacks.links.items[i];
        int64_t values[1 + STACK_LINK_FRAMES] = {link->parent};
        for (size_t k = 0; k < link->count; k++)
            values[1 + k] = link->frames[k];
        integers(out, values, 1 + (size_t)link->count);
    }
    json_stream_close_list(out);
    end(out);
}

void message_tags(struct buffer *out, const struct model *model, size_t first, size_t count) {
    begin(out, "tags");
    json_stream_integer(out, "first", (int64_t)first);
    json_stream_open_list(out, "sets");
    for (size_t i = first; i < first + count; i++) {
        struct tag_list list = tags_list(&model->tags, (tags_id)i);
        json_stream_open_list(out, NULL);
        array_each (tag, &list)
            integers(out, (const int64_t[]){tag->key, tag->value}, 2);
        json_stream_close_list(out);
    }
    json_stream_close_list(out);
    end(out);
}

void message_profile(struct buffer *out, const struct model *model, const struct profile *profile) {
    /* Version 0.1.0 takes the first profile of a name, so it must not hear of one that may yield.
     */
    begin(out, profile->spare_name ? "later_profile" : "profile");
    name(out, "name", model, profile->name);
    if (profile->spare_name)
        name(out, "spare_name", model, profile->spare_name);
    name(out, "period_name", model, profile->period_name);
    name(out, "period_unit", model, profile->period_unit);
    json_stream_integer(out, "period", profile->period);
    json_stream_integer(out, "default", (int64_t)profile->default_measure);
    json_stream_open_list(out, "measures");
    for (size_t i = 0; i < profile->measure_count; i++) {
        const struct measure *measure = &profile->measures[i];
        json_stream_open_object(out, NULL);
        name(out, "name", model, measure->name);
        name(out, "unit", model, measure->unit);
        json_stream_integer(out, "track", measure->track);
        integer_unless_zero(out, "extra_track", measure->extra_track);
        integer_unless_zero(out, "variance_track", measure->variance_track);
        json_stream_text(out, "column", measure->uses_count ? "count" : "value");
        json_stream_integer(out, "scale", measure->scale);
        json_stream_close_object(out);
    }
    json_stream_close_list(out);
    end(out);
}

void message_series(struct buffer *out, const struct model *model, series_id id) {
    const struct series *series = &model->catalog.series[id];
    begin(out, "series");
    json_stream_integer(out, "id", id);
    name(out, "name", model, series->name);
    name(out, "unit", model, series->unit);
    json_stream_flag(out, "flow", series->is_flow);
    json_stream_flag(out, "custom", id >= SERIES_FIRST_CUSTOM);
    json_stream_integer(out, "scale", series->scale);
    end(out);
}

static void begin_slice(struct buffer *out, const char *type, const struct slice *slice) {
    begin(out, type);
    json_stream_integer(out, "from", slice->from);
    json_stream_integer(out, "to", slice->to);
}

void message_packed(struct buffer *out, const char *type, const struct slice *slice) {
    begin_slice(out, type, slice);
    struct buffer packed = {0};
    base64_encode(slice->bytes, slice->size, &packed);
    json_stream_text(out, "packed", packed.items);
    array_free(&packed);
    end(out);
}

static void thread(struct buffer *out, const struct model *model, const struct thread_row *row) {
    json_stream_open_object(out, NULL);
    json_stream_integer(out, "pid", row->task.pid);
    json_stream_integer(out, "tid", row->task.tid);
    name(out, "name", model, row->task.thread);
    json_stream_integer(out, "process", row->task.process);
    json_stream_text(out, "state", thread_state_name(row->state));
    if (row->last_wait != row->state)
        json_stream_text(out, "last_wait", thread_state_name(row->last_wait));
    json_stream_integer(out, "since", row->since);
    if (row->began_earlier)
        json_stream_flag(out, "began_earlier", true);
    json_stream_integer(out, "stack", row->stack);
    integer_unless_zero(out, "tags", row->tags);
    integer_unless_zero(out, "created_by", row->created_by);
    integer_unless_zero(out, "blocked_by", row->blocked_by);
    if (row->lock)
        name(out, "lock", model, row->lock);
    if (row->born)
        json_stream_flag(out, "born", true);
    integer_unless_zero(out, "folded", row->folded);
    integer_unless_zero(out, "cpu_ns", row->cpu_ns);
    integer_unless_zero(out, "runnable_ns", row->runnable_ns);
    integer_unless_zero(out, "switches", row->switches);
    integer_unless_zero(out, "faults", row->faults);
    json_stream_close_object(out);
}

static void readings(struct buffer *out, const struct model *model, const struct batch *batch) {
    json_stream_open_list(out, "processes");
    for (size_t i = 0, count = batch->readings.count; i < count;) {
        int32_t pid = batch->readings.items[i].pid;
        json_stream_open_object(out, NULL);
        json_stream_integer(out, "pid", pid);
        for (; i < count && batch->readings.items[i].pid == pid; i++) {
            const struct reading *reading = &batch->readings.items[i];
            char id[8];
            const char *key = id;
            if (reading->series < SERIES_FIRST_CUSTOM)
                key = model_text(model, model->catalog.series[reading->series].name);
            else
                snprintf(id, sizeof id, "%u", reading->series);
            json_stream_integer(out, key, reading->value);
        }
        json_stream_close_object(out);
    }
    json_stream_close_list(out);
}

/* A separate list, since version 1 scripts expect exactly eight numbers in each of the counts. */
static void tags_of_counts(struct buffer *out, const struct batch *batch) {
    size_t count = batch->samples.count;
    while (count && !batch->samples.items[count - 1].tags)
        count--;
    if (count == 0)
        return;
    json_stream_open_list(out, "tags");
    for (size_t i = 0; i < count; i++)
        json_stream_integer(out, NULL, batch->samples.items[i].tags);
    json_stream_close_list(out);
}

void message_tick(struct buffer *out, const struct model *model, const struct slice *slice) {
    /* About 4,000 threads. A viewer cannot parse larger ticks as JSON lists in real time. */
    enum { MAX_SPELT_OUT_BYTES = 128 * 1024 };
    if (slice->size > MAX_SPELT_OUT_BYTES) {
        message_packed(out, "tick", slice);
        return;
    }
    struct batch batch = {0};
    slice_unpack(slice, SLICE_ALL, &batch);
    begin_slice(out, "tick", slice);
    readings(out, model, &batch);
    json_stream_open_list(out, "threads");
    array_each (row, &batch.threads)
        thread(out, model, row);
    json_stream_close_list(out);
    json_stream_open_list(out, "counts");
    array_each (sample, &batch.samples) {
        const struct task *task = &sample->task;
        integers(out,
                 (const int64_t[]){sample->track, sample->stack, sample->count, sample->value,
                                   task->pid, task->tid, task->process, task->thread},
                 8);
    }
    json_stream_close_list(out);
    tags_of_counts(out, &batch);
    turn_lists_write(out, &batch);
    end(out);
    batch_free(&batch);
}
