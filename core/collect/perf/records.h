/* Turns the kernel's perf records into samples, threads and mappings. */
#pragma once

#include "core/collect/perf/faults.h"

struct perf_process {
    /* The ring's epoch when we last checked, and when we first saw it. */
    uint32_t settled_epoch;
    int64_t settled_since;
    struct touched_pages touched;
};

struct perf_thread {
    int64_t fast_sample_at; /* Its last sample by an event for new threads. */
    bool has_extra_event;   /* A PERF_THREAD_AGAIN. */
    struct fault_thread faults;
};

/* Applies the records up to a time on the monotonic clock. */
void perf_records_drain(struct perf_events *events, int64_t until);
