/* Chooses between the timer and perf events for each thread of a process with probes.
 *
 * Under "perf" the events are inherited, and there is no timer; while short threads come and go, a
 * second, faster event reaches those. Under "auto" every thread starts on its timer, which misses
 * no short thread and cuts no deep stack. One that has run for a while goes over to perf events if
 * they would lose nothing, and comes back as soon as they do. */
#pragma once

#include "core/collect/state/thread.h"

struct sampler_evidence {
    bool is_needed;         /* The timer would do worse, whatever perf events lose. */
    bool is_barred;         /* Perf events have lost something. */
    bool is_refused;        /* By the kernel. */
    uint32_t samples, cuts; /* By perf events. */
    size_t deepest_stack;   /* In the timer's samples, in bytes. */
};

/* At a join, and when the process wants it. */
void sampler_choice_review(struct process *process);
/* After each tick. */
void sampler_choice_review_all(struct session *session);
void sampler_choice_note_timer_sample(struct process *process, struct thread *thread,
                                      size_t stack_bytes, bool found_lockstep);
/* `is_too_deep` where the stack went on past the kernel's copy. */
void sampler_choice_note_perf_sample(struct process *process, struct thread *thread, bool is_whole,
                                     bool is_too_deep);
/* After the kernel dropped samples. */
void sampler_choice_note_loss(struct process *process);
/* An exec gives the thread a new timer. */
void sampler_choice_note_exec(const struct process *process, struct thread *thread);
