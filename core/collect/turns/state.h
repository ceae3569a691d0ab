/* What is kept of the turns of a process, for one image, and of a thread. */
#pragma once

#include "core/collect/sink/accounts.h"
#include "probes/protocol/turn_area.h"

struct row_copy {
    uint64_t cells[TURN_DECADE_BUCKETS];
};

struct turns_process {
    struct turn_area *area; /* NULL without one. */
    uint8_t generation;
    int64_t clock_offset; /* Ours less the process's, which may be in a time namespace. */
    uint32_t claims_seen, limits_told;
    struct map sets;             /* From the area's ids to one more than the model's. */
    ARRAY(struct row_copy) rows; /* As they were at the last tick. */

    ARRAY(int32_t) slow_tids;     /* In a long turn at the last look. */
    uint64_t serial_sum;          /* Of its threads, at the last look. */
    int64_t active_at, next_look; /* When that last changed; and 0 while it is not watched. */
};

struct turns_thread {
    unsigned place; /* One more than its place in the area; 0 for none. */
    bool has_had_place;
    uint64_t mark_address;
    uint32_t claims_searched; /* How many places had been claimed when that was last looked for. */
    bool is_cut_off;          /* It has gone, and what it was in the middle of has been counted. */

    /* Where only polls see its loop: */
    stack_id loop_stack;
    unsigned loop_votes;
    int64_t slices_in_loop;
    uint32_t serial;
    struct {
        int64_t began, seen_at, cpu_at_start, cpu_clock, blocks; /* `began` is 0 in the loop. */
        unsigned polls;
    } away;
};
