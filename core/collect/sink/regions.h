/* A process's own anonymous mappings, as they are cut up, protected and replaced. Each change goes
 * into a batch as a sample of the mmap track. Pages that cannot be touched do not count. */
#pragma once

#include "core/model/batch.h"

enum { REGIONS_MAX = 1 << 20 };

struct region {
    uint64_t start, limit;
    struct task task;
    stack_id stack;
    bool is_reserved;
    tags_id tags;
    uint64_t segment; /* The start of the System V segment that it is a piece of; 0 for none. */
};

struct regions {
    void *tree;
    size_t count;
    int64_t total;
};

/* Replaces what it overlaps. Returns false past the limit. */
bool regions_map(struct regions *regions, struct region region, struct batch *batch);
void regions_unmap(struct regions *regions, uint64_t start, uint64_t limit, struct batch *batch);
/* NULL where nothing is mapped. Good until the next change. */
const struct region *regions_find(const struct regions *regions, uint64_t address);
/* Any one of those in the range. */
const struct region *regions_find_in(const struct regions *regions, uint64_t start, uint64_t limit);
/* Unmaps whatever lies outside the ranges in the text of /proc/PID/maps. */
void regions_keep_listed(struct regions *regions, const char *maps, struct batch *batch);
void regions_protect(struct regions *regions, uint64_t start, uint64_t limit, bool is_reserved,
                     struct batch *batch);
