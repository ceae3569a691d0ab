#include "core/analysis/turn_reader.h"

#include "core/base/numbers.h"

bool turn_counts_have_key(const char *key) {
    return tag_key_is_of_task(key) || strcmp(key, TAG_SPAN) == 0;
}

static uint64_t name_key(const struct task *task) {
    return map_pair(task->process, task->thread);
}

static void keep_admitted_counts(struct turn_reader *reader) {
    const struct turn_count *judged = NULL;
    bool is_admitted = false;
    reader->counts.count = 0;
    array_each (count, &reader->batch.turn_counts) {
        if (!judged || judged->tags != count->tags ||
            task_compare(&judged->task, &count->task) != 0) {
            is_admitted = sample_filter_admits(&reader->filter, reader->model, &count->task) &&
                          tag_filter_admits_tags(&reader->on_counts, reader->model, count->tags) &&
                          (count->tags || !map_get(&reader->span_threads, name_key(&count->task)));
            judged = count;
        }
        if (is_admitted)
            array_push(&reader->counts, *count);
    }
}

static void find_span_threads(struct turn_reader *reader, struct span span) {
    const struct model *model = reader->model;
    for (size_t i = span.first; i < span.last; i++) {
        slice_unpack(model->history.slices.items[i],
                     SLICE_TURN_COUNTS | (i + 1 == span.last ? SLICE_TURNS : 0), &reader->batch);
        keep_admitted_counts(reader);
        array_each (count, &reader->counts)
            if (count->tags)
                map_set(&reader->span_threads, name_key(&count->task), 1);
    }
    array_each (turn, &reader->batch.turns)
        if ((turn->flags & TURN_IS_SPAN) &&
            tag_filter_admits_tags(&reader->on_counts, model, turn->tags))
            map_set(&reader->span_threads, name_key(&turn->task), 1);
}

void turn_reader_open(struct turn_reader *reader, const struct model *model, struct range range,
                      const struct sample_filter *filter) {
    *reader = (struct turn_reader){.model = model, .filter = *filter};
    for (size_t i = 0; filter->tags && i < filter->tags->count; i++)
        if (turn_counts_have_key(filter->tags->conditions[i].key))
            reader->on_counts.conditions[reader->on_counts.count++] = filter->tags->conditions[i];
    if (tags_find_key(&model->tags, names_find(&model->names, TAG_SPAN)))
        find_span_threads(reader, history_span(&model->history, range));
}

bool turn_reader_counts(const struct turn_reader *reader, const struct turn *turn) {
    bool is_span = turn->flags & TURN_IS_SPAN;
    return (is_span || !map_get(&reader->span_threads, name_key(&turn->task))) &&
           tag_filter_admits_tags(&reader->on_counts, reader->model,
                                  is_span ? turn->tags : TAGS_NONE);
}

/* Whether most of a turn went by inside spans, going by its samples, or by the spans that were kept
 * with it. One without samples is short, and taken to have. */
static bool is_told_by_spans(const struct turn_reader *reader, const struct turn *turn) {
    const struct model *model = reader->model;
    if ((turn->flags & TURN_IS_SPAN) || !map_get(&reader->span_threads, name_key(&turn->task)))
        return false;
    name_id key = names_find(&model->names, TAG_SPAN);
    double sampled = 0, sampled_inside = 0, overlap_us = 0;
    for (size_t i = 0; i < turn->sample_count; i++) {
        sampled += (double)turn->samples[i].value_ns;
        if (tags_value(&model->tags, turn->samples[i].tags, key))
            sampled_inside += (double)turn->samples[i].value_ns;
    }
    double from = (double)turn->start_us, to = from + (double)turn->length_ns / 1000;
    array_each (span, &reader->batch.turns)
        if ((span->flags & (TURN_IS_SPAN | TURN_NESTED)) == TURN_IS_SPAN &&
            task_compare(&span->task, &turn->task) == 0) {
            double start = (double)span->start_us, end = start + (double)span->length_ns / 1000;
            overlap_us += MAX(MIN(end, to) - MAX(start, from), 0);
        }
    return 2 * sampled_inside >= sampled || 2 * overlap_us > to - from;
}

void turn_reader_read(struct turn_reader *reader, size_t slice, bool with_running) {
    slice_unpack(reader->model->history.slices.items[slice], SLICE_TURN_COUNTS | SLICE_TURNS,
                 &reader->batch);
    keep_admitted_counts(reader);
    reader->turns.count = 0;
    array_each (turn, &reader->batch.turns)
        if ((with_running || !(turn->flags & TURN_RUNNING)) &&
            sample_filter_admits(&reader->filter, reader->model, &turn->task) &&
            tag_filter_admits_tags(&reader->on_counts, reader->model, turn->tags) &&
            !is_told_by_spans(reader, turn))
            array_push(&reader->turns, *turn);
}

void turn_reader_close(struct turn_reader *reader) {
    array_free(&reader->counts);
    array_free(&reader->turns);
    map_free(&reader->span_threads);
    batch_free(&reader->batch);
}

bool turn_is_admitted(const struct model *model, const struct sample_filter *filter,
                      const struct turn *turn) {
    const struct tag_filter *tags = filter->tags;
    if (!sample_filter_admits(filter, model, &turn->task))
        return false;
    const char *took = took_classes[took_class_of(turn->length_ns)].name;
    return !tags || (turn->length_ns >= tags->slower_than.asked_ns &&
                     tag_filter_admits_completed(tags, model, turn->tags, TAG_TOOK, took));
}
