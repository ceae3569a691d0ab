/* Gathers what every source finds into one batch. Only this folder writes the batch. */
#pragma once

#include "core/collect/interpreter/stacks.h"
#include "core/collect/sink/accounts.h"

void sink_add(struct session *session, struct sample sample);
/* For a sample of time on or off a CPU, which gets the tag of `state` unless it has one. */
void sink_add_time(struct session *session, struct sample sample, enum thread_state state);
/* The same tags, with that of `state` unless they have one. */
tags_id sink_tag_state(struct session *session, tags_id tags, enum thread_state state);
/* The same tags, less those that describe a wait: for the time after it has ended. */
tags_id sink_untag_wait(struct session *session, tags_id tags);
void sink_add_turn_count(struct session *session, struct turn_count count);
void sink_add_reading(struct session *session, int32_t pid, series_id series, int64_t value);
/* Unwinds, and counts the sample. */
struct unwind_result sink_unwind(struct process *process, const struct unwind_input *input,
                                 const struct chain_source *chain);
stack_id sink_no_stack(struct session *session);
void sink_rename_thread(struct process *process, struct thread *thread, const char *text);
/* The same for the name that an interpreter has for it. The kernel's is ignored from then on. */
void sink_give_thread_name(struct process *process, struct thread *thread, const char *text);
/* Gives a task of this batch the first name that its thread has got since. */
void sink_apply_new_name(const struct sink *sink, struct task *task);
/* Shows in the model which sampler has run since the last call. */
void sink_publish_sampler(struct session *session);
/* Appends the batch to the history, and begins the next. Returns the slice. */
struct slice *sink_close_batch(struct session *session, struct range range);
void sink_free(struct sink *sink);

/* Adds to one of the process's readings for this batch. */
static inline void sink_count(struct process *process, enum builtin_series series, int64_t value) {
    process->account->counts[series] = wrapping_add(process->account->counts[series], value);
}

static inline void sink_note_process_clock(struct process *process, int64_t cpu_clock) {
    process->account->cpu_clock = MAX(process->account->cpu_clock, cpu_clock);
}

/* Leaves out the CPU time that the process has used so far. */
static inline void sink_skip_earlier_cpu(struct process *process) {
    int64_t cpu_clock = clock_read(process->clock);
    process->account->cpu_at_start = MAX(cpu_clock, 0);
}

static inline void sink_note_sampler(struct session *session, enum cpu_sampler sampler) {
    session->sink->has_sampled[sampler] = true;
}
