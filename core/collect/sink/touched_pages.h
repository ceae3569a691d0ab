/* Which stacks hold the memory that a process has gained, from samples of its page faults.
 *
 * A fault says that a page came, but nothing says when it goes. So the sampled pages are looked up
 * again later, and a stack is credited only with growth that the process's own total confirms. Each
 * change of credit goes into a batch as a sample of TRACK_FAULTS_HELD. */
#pragma once

#include "core/model/batch.h"

enum {
    TOUCHED_MAX_PAGES = 16384, /* Past it, pairs of one stack's pages are merged. */
    TOUCHED_MAX_SITES = 4096,  /* Past it, new stacks count as STACK_OTHER. */
    TOUCHED_SETTLING_TICKS = 6,
};

enum page_state { PAGE_HELD, PAGE_GONE, PAGE_SHARED };

struct page_lookup {
    enum page_state (*find)(void *context, uint64_t address);
    void *context;
};

struct touched_pages {
    ARRAY(struct touch_site *) sites;
    ARRAY(struct touched_page) pages;
    struct map sites_by_key, page_positions;
    size_t cursor, owed_lookups;
    int64_t weight; /* What a sample has lately stood for. */
    uint64_t tick, changed_tick;

    bool has_begun;
    int64_t memory, lowest_memory;
    int64_t old_memory; /* At most this much is left of what it had before we came. */
    int64_t recent_growth[TOUCHED_SETTLING_TICKS];
    struct sample unexplained;
};

/* `memory` is always the process's private memory, resident or swapped out. */
void touched_pages_begin(struct touched_pages *touched, int64_t memory);
/* The sample stands for `count` faults, of `value` bytes in all. */
void touched_pages_add(struct touched_pages *touched, uint64_t address, struct sample sample);
/* Lets a page that was sampled stand for more bytes. */
void touched_pages_extend(struct touched_pages *touched, uint64_t address, int64_t bytes);
/* Growth that no sample explains goes to the task and stack of `unexplained`. */
void touched_pages_tick(struct touched_pages *touched, int64_t memory, struct page_lookup lookup,
                        struct sample unexplained, struct batch *batch);
/* Takes back all credit and frees the memory. */
void touched_pages_release(struct touched_pages *touched, struct batch *batch);
