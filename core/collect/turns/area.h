/* Reads a process's turn area: what each thread is in the middle of, and the program's tags. */
#pragma once

#include "core/collect/turns/state.h"

/* `area` may be NULL. It stays the ring reader's to unmap. */
void turn_area_open(struct process *process, struct turn_area *area, uint8_t generation,
                    int64_t clock_offset);
void turn_area_close(struct process *process);

/* Finds the places of threads that have taken one since the last call. */
void turn_area_match_threads(struct process *process);
/* NULL where the thread has no place. */
const struct area_thread *turn_area_thread(struct process *process, struct thread *thread);
/* Where the thread keeps its mark, or kept it until it ended; 0 where it has had no place. */
uint64_t turn_area_mark_address(struct process *process, struct thread *thread);
static inline size_t turn_area_thread_count(const struct turn_area *area) {
    uint32_t count = area ? area->thread_count : 0;
    return MIN(count, AREA_THREADS);
}

struct thread_context turn_area_context(struct process *process, uint64_t mark);
/* The set of one of the area's tags; TAGS_NONE for 0. */
tags_id turn_area_tag(struct process *process, unsigned tag);
/* Copies a turn or span that is under way, with `began` on our clock. False where it is not. */
bool turn_area_read_interval(const struct process *process, const struct area_interval *shared,
                             struct area_interval *copy);
/* Gives a notice for each limit that the process has reached. */
void turn_area_tell_limits(struct process *process);
