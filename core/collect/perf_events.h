/* On-CPU stacks of a process without probes, from the kernel's software CPU clock. The events
 * follow new threads and children by themselves. */
#pragma once

#include "core/collect/process.h"

struct perf_buffer {
    int fd, cpu;
    struct perf_event_mmap_page *page;
    size_t data_bytes;
    uint64_t head;
};

struct perf_events {
    struct sampler *sampler;
    ARRAY(struct perf_buffer) buffers;
    ARRAY(int) fds;
    bool is_user_only;
    int64_t period;
    struct buffer wrapped;
    /* Called for each process that a watched one starts. */
    void (*on_new_process)(void *context, struct process *process);
    void *context;
};

/* Returns false, with errno set, where perf events are refused. */
bool perf_events_open(struct perf_events *events, struct sampler *sampler);
/* Starts sampling each thread that the process has now. */
bool perf_events_watch(struct perf_events *events, struct process *process);
void perf_events_drain(struct perf_events *events);
/* Follows a change of the sampler's rate. */
void perf_events_tune(struct perf_events *events);
void perf_events_close(struct perf_events *events);
