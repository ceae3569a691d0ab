/* The survey of one process, in steps that each take microseconds. */
#pragma once

#include "core/collect/memory/pages.h"
#include "core/collect/state/process.h"

struct scan {
    struct process *process; /* NULL while there is none. */
    uint64_t stride;         /* One window in this many is read of a large mapping. */
    struct area_reader reader;
    struct page_counter counter;
    area_list pending, arenas;
};

/* What is kept of a process's memory. It lasts for one image. */
struct memory_process {
    struct memory_findings findings;
    bool is_met, is_due;
    bool is_forbidden;    /* Its pages may not be looked at. */
    bool has_missed_heap; /* Some of its allocations were made out of the probes' sight. */
    int64_t inherited;    /* The anonymous memory that it had from a fork. */
    struct memory_levels levels_then; /* At its last survey, */
    int64_t faults_then, cpu_then;    /* with these counters. */
    int64_t largest_virtual_size;     /* At any survey. */
};

bool scan_begin(struct scan *scan, struct process *process, uint64_t stride, struct page_set *set,
                struct map *devices);
/* Returns false once it has set the process's findings, or found it gone. */
bool scan_step(struct scan *scan);
void scan_end(struct scan *scan);
