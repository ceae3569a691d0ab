/* Chooses between the timer and perf events for each thread of a process with probes.
 *
 * Under "perf" the events are inherited, and there is no timer; while short threads come and go, a
 * second, faster event reaches those. Under "auto" every thread starts on its timer, which misses
 * no short thread and cuts no deep stack. One that has run for a while goes over to perf events if
 * they would lose nothing, and comes back as soon as they do. */
#pragma once

#include "core/collect/perf_events.h"

/* At a join, and when the process wants it. */
void sampler_choice_review(struct perf_events *events, struct process *process);
/* After each tick. */
void sampler_choice_review_all(struct perf_events *events);
/* For a sample that perf events took; `is_too_deep` where its stack went on past the copy. */
void sampler_choice_note_sample(struct process *process, struct thread *thread, bool is_whole,
                                bool is_too_deep);
/* After the kernel dropped samples. */
void sampler_choice_note_loss(struct process *process);
