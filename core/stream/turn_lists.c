#include "core/stream/turn_lists.h"

#include "core/base/json_stream.h"

static void write_integers(struct buffer *out, const int64_t *values, size_t count) {
    json_stream_open_list(out, NULL);
    for (size_t i = 0; i < count; i++)
        json_stream_integer(out, NULL, values[i]);
    json_stream_close_list(out);
}

static void write_turn(struct buffer *out, const struct turn *turn) {
    json_stream_open_object(out, NULL);
    json_stream_integer(out, "pid", turn->task.pid);
    json_stream_integer(out, "tid", turn->task.tid);
    json_stream_integer(out, "process", turn->task.process);
    json_stream_integer(out, "thread", turn->task.thread);
    json_stream_integer(out, "flags", turn->flags);
    json_stream_integer(out, "start_us", turn->start_us);
    json_stream_integer(out, "length_ns", turn->length_ns);
    json_stream_integer(out, "cpu_ns", turn->cpu_ns);
    json_stream_integer(out, "stack", turn->stack);
    json_stream_integer(out, "tags", turn->tags);
    json_stream_open_list(out, "samples");
    for (size_t i = 0; i < turn->sample_count; i++) {
        const struct turn_sample *sample = &turn->samples[i];
        write_integers(out, (const int64_t[]){sample->stack, sample->tags, sample->value_ns}, 3);
    }
    json_stream_close_list(out);
    json_stream_close_object(out);
}

void turn_lists_write(struct buffer *out, const struct batch *batch) {
    if (batch->turn_counts.count) {
        json_stream_open_list(out, "turn_counts");
        array_each (count, &batch->turn_counts) {
            const struct task *task = &count->task;
            write_integers(out,
                           (const int64_t[]){count->bucket, count->tags, count->count,
                                             count->total_ns, task->pid, task->tid, task->process,
                                             task->thread},
                           8);
        }
        json_stream_close_list(out);
    }
    if (batch->turns.count) {
        json_stream_open_list(out, "turns");
        array_each (turn, &batch->turns)
            write_turn(out, turn);
        json_stream_close_list(out);
    }
}

static bool read_turn(const cJSON *object, struct turn *turn) {
    *turn = (struct turn){
        .task = {(int32_t)json_integer(object, "pid"), (int32_t)json_integer(object, "tid"),
                 (name_id)json_integer(object, "process"), (name_id)json_integer(object, "thread")},
        .flags = (uint32_t)json_integer(object, "flags"),
        .start_us = json_integer(object, "start_us"),
        .length_ns = json_integer(object, "length_ns"),
        .cpu_ns = json_integer(object, "cpu_ns"),
        .stack = (stack_id)json_integer(object, "stack"),
        .tags = (tags_id)json_integer(object, "tags"),
    };
    const cJSON *item;
    cJSON_ArrayForEach (item, json_get(object, "samples")) {
        int64_t v[3];
        if (turn->sample_count == TURN_MAX_SAMPLES ||
            json_integers(item, v, COUNT_OF(v)) < COUNT_OF(v))
            return false;
        turn->samples[turn->sample_count++] =
            (struct turn_sample){(stack_id)v[0], (tags_id)v[1], v[2]};
    }
    return true;
}

bool turn_lists_read(const cJSON *tick, struct batch *batch) {
    const cJSON *item;
    cJSON_ArrayForEach (item, json_get(tick, "turn_counts")) {
        int64_t v[8];
        if (json_integers(item, v, COUNT_OF(v)) < COUNT_OF(v) || v[0] < 0 || v[0] >= TURN_BUCKETS)
            return false;
        array_push(&batch->turn_counts, (struct turn_count){.task = {(int32_t)v[4], (int32_t)v[5],
                                                                     (name_id)v[6], (name_id)v[7]},
                                                            .tags = (tags_id)v[1],
                                                            .bucket = (uint16_t)v[0],
                                                            .count = v[2],
                                                            .total_ns = v[3]});
    }
    cJSON_ArrayForEach (item, json_get(tick, "turns")) {
        struct turn turn;
        if (batch->turns.count == TURNS_IN_A_BATCH || !read_turn(item, &turn))
            return false;
        array_push(&batch->turns, turn);
    }
    return true;
}

static bool are_defined(const struct model *model, const struct task *task, stack_id stack,
                        tags_id tags) {
    return MAX(task->process, task->thread) < model->names.texts.count &&
           stack < model->stacks.links.count && tags < model->tags.ends.count;
}

/* Some four years, which leaves room to add up a turn's samples, or a start and a length. */
static bool is_length(int64_t nanoseconds) {
    return nanoseconds >= 0 && nanoseconds < INT64_C(1) << 57;
}

static bool turn_makes_sense(const struct model *model, const struct turn *turn) {
    for (size_t i = 0; i < turn->sample_count; i++)
        if (!are_defined(model, &turn->task, turn->samples[i].stack, turn->samples[i].tags) ||
            !is_length(turn->samples[i].value_ns))
            return false;
    return are_defined(model, &turn->task, turn->stack, turn->tags) && is_length(turn->length_ns) &&
           is_length(turn->cpu_ns) && magnitude(turn->start_us) < RANGE_END;
}

bool turn_lists_make_sense(const struct model *model, const struct batch *batch) {
    array_each (count, &batch->turn_counts)
        if (!are_defined(model, &count->task, STACK_EMPTY, count->tags) || count->count <= 0 ||
            count->total_ns < 0)
            return false;
    array_each (turn, &batch->turns)
        if (!turn_makes_sense(model, turn))
            return false;
    return true;
}

static bool drop(tags_id *tags) {
    bool had_any = *tags != TAGS_NONE;
    *tags = TAGS_NONE;
    return had_any;
}

bool turn_lists_drop_tags(struct batch *batch) {
    bool had_any = false;
    array_each (count, &batch->turn_counts)
        had_any |= drop(&count->tags);
    array_each (turn, &batch->turns) {
        had_any |= drop(&turn->tags);
        for (size_t i = 0; i < turn->sample_count; i++)
            had_any |= drop(&turn->samples[i].tags);
    }
    return had_any;
}
