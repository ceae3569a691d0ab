/* What the resident memory is made of. The parts add up to it, and a page that several processes
 * share is counted once, for the oldest of them. */
#pragma once

#include "core/analysis/readings.h"

enum memory_part {
    PART_HEAP,
    PART_RETAINED,
    PART_ARENAS,
    PART_MAPPED,
    PART_STACKS,
    PART_STATIC,
    PART_OTHER_ANONYMOUS,
    PART_FILES,
    PART_SHARED,
    PART_PROBES,
    PART_DUPLICATES, /* Only for one process alone, whose whole is its RSS. */
    PART_RESIDENT_COUNT,
    /* These are no further parts of the resident memory. */
    PART_HUGE = PART_RESIDENT_COUNT,
    PART_HUGETLB,
    PART_SWAP,
    PART_PAGE_TABLES,
    PART_COUNT,
};

struct memory_part_kind {
    const char *key; /* For JSON and metrics. */
    const char *label, *meaning;
    bool is_estimate;
};

extern const struct memory_part_kind memory_parts[PART_COUNT];

struct memory_split {
    int64_t resident;
    int64_t parts[PART_COUNT];
};

/* Version 0.1.0 has only anonymous memory, files and shared memory, each summed over processes. */
static inline bool memory_split_is_known(const struct model *model) {
    return model->catalog.series[SERIES_DUPLICATE_ANONYMOUS].name != NAME_NONE;
}

struct memory_split memory_split_of(const struct readings *readings);
/* SERIES_RSS, SERIES_RSS_ANONYMOUS and SERIES_RSS_FILE without duplicates; any other as it is. */
int64_t memory_split_level(const struct readings *readings, series_id series);
