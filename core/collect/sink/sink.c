#include "core/collect/sink/sink.h"

#include "core/model/traffic.h"

enum { MIN_SAMPLES_TO_TIDY = 32768 };

/* In `new_names`, for the old name. */
#define ANY_NAME UINT32_MAX

void sink_add(struct session *session, struct sample sample) {
    struct sink *sink = session->sink;
    if (sink->batch.samples.count >= MIN_SAMPLES_TO_TIDY + 2 * sink->tidy_samples) {
        batch_tidy(&sink->batch);
        sink->tidy_samples = sink->batch.samples.count;
    }
    array_push(&sink->batch.samples, sample);
}

void sink_add_time(struct session *session, struct sample sample, enum thread_state state) {
    struct sink *sink = session->sink;
    if (sample.track == TRACK_CPU) {
        sink->cpu_ns += sample.value;
        sink->stackless_ns += sample.stack == sink->no_stack ? sample.value : 0;
    }
    sample.tags = sink_tag_state(session, sample.tags, state);
    sink_add(session, sample);
}

tags_id sink_tag_state(struct session *session, tags_id tags, enum thread_state state) {
    tags_id *state_tag = &session->sink->state_tags[state];
    *state_tag = *state_tag ?: model_tag(session->model, TAG_STATE, thread_state_name(state));
    return tags_union(&session->model->tags, *state_tag, tags);
}

tags_id sink_untag_wait(struct session *session, tags_id tags) {
    struct model *model = session->model;
    const name_id keys[] = {names_find(&model->names, TAG_ON),
                            names_find(&model->names, TAG_AWAITS),
                            names_find(&model->names, TAG_TRAFFIC)};
    return tags_without(&model->tags, tags, keys, COUNT_OF(keys));
}

void sink_add_turn_count(struct session *session, struct turn_count count) {
    array_push(&session->sink->batch.turn_counts, count);
}

void sink_add_reading(struct session *session, int32_t pid, series_id series, int64_t value) {
    if (value)
        array_push(&session->sink->batch.readings, (struct reading){pid, series, value});
}

struct unwind_result sink_unwind(struct process *process, const struct unwind_input *input,
                                 const struct chain_source *chain) {
    struct unwind_result result = interpreter_unwind(process, input, chain);
    sink_count(process, SERIES_SAMPLES, 1);
    sink_count(process, SERIES_CUT, !result.is_whole);
    sink_count(process, SERIES_UNREAD, result.has_unread);
    if (result.stack == STACK_OTHER)
        model_notice(
            process->session->model,
            "The limit on distinct stacks has been reached; new ones are counted as [other].");
    return result;
}

stack_id sink_no_stack(struct session *session) {
    struct sink *sink = session->sink;
    return sink->no_stack =
               sink->no_stack ?: model_named_stack(session->model, FRAME_NAME_NO_STACK);
}

/* A thread usually gets its name just after it starts, so its first name also applies to its
 * earlier samples in this batch. Any later name applies only from then on. */
void sink_rename_thread(struct process *process, struct thread *thread, const char *text) {
    struct session *session = process->session;
    name_id old = thread->name;
    if (thread->given_name)
        return;
    name_id name =
        strcmp(text, model_text(session->model, old)) ? session_name(session, text) : old;
    if (name != old && name && !thread->account->renames++ &&
        (!thread->account->is_named || old == process->name))
        map_set(&session->sink->new_names,
                map_pair((uint32_t)process->shown_pid, (uint32_t)thread->files.tid),
                map_pair(old, name));
    thread->name = name;
    thread->account->is_named = true;
}

void sink_give_thread_name(struct process *process, struct thread *thread, const char *text) {
    struct session *session = process->session;
    name_id name = session_name(session, text);
    if (!thread->given_name)
        map_set(&session->sink->new_names,
                map_pair((uint32_t)process->shown_pid, (uint32_t)thread->files.tid),
                map_pair(ANY_NAME, name));
    thread->name = thread->given_name = name;
}

void sink_publish_sampler(struct session *session) {
    bool *has_sampled = session->sink->has_sampled;
    enum cpu_sampler sampler = has_sampled[SAMPLER_PERF] ? SAMPLER_PERF : SAMPLER_TIMER;
    if (has_sampled[sampler])
        session->model->sampler = names_intern(&session->model->names, sampler_names[sampler]);
    has_sampled[SAMPLER_PERF] = has_sampled[SAMPLER_TIMER] = false;
}

void sink_apply_new_name(const struct sink *sink, struct task *task) {
    uint64_t names = map_get(&sink->new_names, map_pair((uint32_t)task->pid, (uint32_t)task->tid));
    if (names && (names >> 32 == task->thread || names >> 32 == ANY_NAME))
        task->thread = (name_id)names;
}

static void apply_new_names(struct sink *sink) {
    array_each (sample, &sink->batch.samples)
        if (!track_is_state(sample->track))
            sink_apply_new_name(sink, &sample->task);
    array_each (count, &sink->batch.turn_counts)
        sink_apply_new_name(sink, &count->task);
    map_clear(&sink->new_names);
}

struct slice *sink_close_batch(struct session *session, struct range range) {
    struct sink *sink = session->sink;
    sink->batch.from = range.from;
    sink->batch.to = range.to;
    if (session->model->tags.has_overflowed)
        model_notice(session->model,
                     "The limit on distinct tags has been reached, so some samples lack theirs.");
    sink_publish_sampler(session);
    apply_new_names(sink);
    batch_fold_short_lived(&sink->batch);
    struct slice *slice = model_append(session->model, &sink->batch);
    batch_clear(&sink->batch);
    sink->tidy_samples = 0;
    return slice;
}

void sink_free(struct sink *sink) {
    batch_free(&sink->batch);
    map_free(&sink->new_names);
    title_table_free(&sink->titles);
    array_free(&sink->credits);
    turn_output_free(&sink->turn_output);
    array_free(&sink->short_groups);
    map_free(&sink->short_group_positions);
}
