/* Counts pages through /proc/PID/pagemap. Unlike smaps, it can be read a window at a time, and
 * holds the host's mmap lock for only that long: a few microseconds. */
#pragma once

#include "core/collect/memory/areas.h"
#include "core/collect/sink/regions.h"

/* What one page table covers, which is also a transparent huge page. */
#define WINDOW_PAGES ((uint64_t)PAGE_BYTES / sizeof(uint64_t))
#define MAX_WINDOW_PAGES (MAX_PAGE_BYTES / sizeof(uint64_t))
#define WINDOW_BYTES (WINDOW_PAGES * PAGE_BYTES)

/* The pages that have been counted for some process and may turn up in another. A file's page goes
 * by its offset. An anonymous one goes by its address, which a fork keeps. */
struct page_set {
    struct map positions;
    ARRAY(struct window_bits { uint64_t words[MAX_WINDOW_PAGES / 64]; }) windows;
};

/* In bytes. */
struct page_counts {
    int64_t all[PAGE_KIND_COUNT], duplicates[PAGE_KIND_COUNT];
    /* Anonymous pages that are no duplicates: those mapped here alone, and the rest. */
    int64_t exclusive[USE_COUNT], common[USE_COUNT];
    int64_t ring, huge;
    bool lacks_huge; /* The kernel is older than 6.7, and does not tell. */
};

struct page_counter {
    int pagemap;
    const struct regions *regions; /* The program's own mappings. */
    struct page_set *set;
    struct page_counts counts;
};

bool pages_is_present(int pagemap, uint64_t address);
/* Counts one of the area's first windows for them all, and takes them off the area. Every
 * process picks the same one. */
void pages_count_next(struct page_counter *counter, struct area *area);
void page_set_free(struct page_set *set);
