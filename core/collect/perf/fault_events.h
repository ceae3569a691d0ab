/* Samples of page faults: the kernel's events for them, and how many faults each sample stands for.
 *
 * The kernel cannot change the period of an event that a thread has inherited, and its own way of
 * adapting one samples a slow leak far too seldom. So a period is changed by opening new events. */
#pragma once

#include "core/collect/perf/events.h"

/* The events of one thread, one for each CPU, and the copies that its descendants inherited. */
struct fault_watch {
    ARRAY(struct fault_counter {
        int fd;
        uint64_t id;
    }) counters;
    struct process *process;
    struct thread *thread; /* NULL once it has ended. */
    uint64_t serial;
    int64_t period;
    bool is_inherited;
    bool has_overflowed;
    int64_t closed_at;                           /* 0 while it is open. */
    int64_t samples, tick_samples, peak_samples; /* In all, in this tick, and in its fullest. */
    int64_t reviewed_at, patience;               /* The period is not lowered for that long. */
    bool was_lowered;
};

struct fault_thread {
    struct fault_watch *watch;
    int64_t watched_since;     /* When it last got a watch of its own. */
    uint64_t inherited_serial; /* Of the newest watch that has sampled it, with none of its own. */
    int64_t inherited_period;
    int64_t faults_covered; /* How much of its count in /proc has been credited, or passed over. */
    int64_t faults_before;  /* Its count at the last tick. */
    bool is_met, is_refused;
};

struct fault_events {
    struct session *session;
    perf_buffers own_buffers;
    const perf_buffers *buffers; /* Its own, or else those of the CPU samples. */
    ARRAY(struct fault_watch *) watches;
    struct map watches_by_id;
    /* Their last samples may still be in the buffers. */
    ARRAY(struct fault_watch *) closed;
    uint64_t serials;
    int64_t busy_watches; /* Those with samples in the last tick. */
    bool is_tried, has_crowded_watch;
    bool has_just_calmed; /* So a full buffer is the work of events that are closed by now. */
    uint32_t stack_bytes;
};

/* Starts sampling a thread, and with `is_inherited` what it starts. Or marks it refused. */
void fault_events_watch(struct fault_events *events, struct process *process, struct thread *thread,
                        bool is_inherited);
/* Its descendants are still sampled. */
void fault_events_forget(struct fault_events *events, struct thread *thread);
/* Counts a sample against the budget. NULL for an event that was closed a while ago. */
struct fault_watch *fault_events_count_sample(struct fault_events *events, uint64_t id);
/* The buffer that holds this event's last sample is full. */
void fault_events_note_overflow(struct fault_events *events, uint64_t id);
/* After a drain: raises the periods of those that are over their budget. */
void fault_events_calm(struct fault_events *events);
/* Lowers the periods of those that have been quiet. */
void fault_events_tick(struct fault_events *events);
void fault_events_unwatch_all(struct fault_events *events);
void fault_events_close(struct fault_events *events);
