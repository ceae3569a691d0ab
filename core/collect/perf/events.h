/* On-CPU stacks from the kernel's software CPU clock, which sends the host no signal. */
#pragma once

#include "core/collect/perf/buffers.h"
#include "core/collect/state/thread.h"

enum perf_reach {
    PERF_THREAD,       /* That thread alone. */
    PERF_DESCENDANTS,  /* The threads and processes that it starts too. */
    PERF_NEW_THREADS,  /* The same at `short_period`, and of use only while they are young. */
    PERF_THREAD_AGAIN, /* That thread alone, while another event goes on reporting on it. */
};

/* The event of one thread on one CPU. */
struct perf_counter {
    int fd;
    pid_t tid;
    enum perf_reach reach;
    bool is_prompt; /* Each sample wakes us. */
    uint64_t id;
    int64_t period;
    unsigned samples; /* Since the period was drawn. */
};

struct perf_events {
    struct session *session;
    perf_buffers buffers;
    ARRAY(struct perf_counter) counters;
    struct map counter_positions; /* By id, counted from 1. */
    size_t tidy_counters;         /* How many were left when the ended ones were last removed. */
    struct map inheritors;        /* Threads that have events which reach their descendants. */
    ARRAY(pid_t) spawners;        /* Some that have started others since the last tick. */
    int64_t short_period;
    bool is_tried, is_kernel_tried, reaches_kernel; /* Each is tried once. */
    int refusal;                                    /* The errno, where there are no buffers. */
    uint32_t stack_bytes;
    struct buffer wrapped; /* Room for a record that wraps round its buffer's end. */
};

/* Whether samples would cover time in the kernel. Needs no buffers, which are locked memory. */
bool perf_events_reach_kernel(struct perf_events *events);
/* Sets up the buffers at the first call. Returns false where perf events are refused. */
bool perf_events_open(struct perf_events *events);
/* Starts sampling a thread on every CPU, or with errno set on none. */
bool perf_events_watch(struct perf_events *events, pid_t tid, enum perf_reach reach,
                       bool is_prompt);
void perf_events_unwatch(struct perf_events *events, pid_t tid);
/* Ends the events for new threads, which are too fast to keep for long. With a `period`, starts
 * them afresh on the threads that have been starting others. */
void perf_events_watch_new_threads(struct perf_events *events, int64_t period);
void perf_events_note_spawner(struct perf_events *events, pid_t tid);
/* NULL for one that has been closed. Valid until the next is opened or closed. */
struct perf_counter *perf_events_find(struct perf_events *events, uint64_t id);
/* Counts a sample of the event itself, not of an inherited copy. Returns the period that it had. */
int64_t perf_events_count_sample(struct perf_events *events, struct perf_counter *counter);
/* After a change of the sampling rate. */
void perf_events_follow_rate(struct perf_events *events);
void perf_events_close(struct perf_events *events);
