#include "core/analysis/memory_split.h"

#include "core/base/numbers.h"

const struct memory_part_kind memory_parts[PART_COUNT] = {
    [PART_HEAP] = {"heap", "heap in use", "allocated and not freed", true},
    [PART_RETAINED] = {"retained", "kept by malloc", "freed but not given back, and overhead",
                       true},
    [PART_ARENAS] = {"arenas", "malloc, unsplit", "in use or free: no probe saw it allocated"},
    [PART_MAPPED] = {"mapped", "own mappings", "touched pages of its private mmap and sbrk"},
    [PART_STACKS] = {"stacks", "stacks", "of threads, those that ended unjoined too"},
    [PART_STATIC] = {"static", "static data", "variables, and written copies of files"},
    [PART_OTHER_ANONYMOUS] = {"other_anonymous", "other anonymous",
                              "blocks and mappings that no probe saw made"},
    [PART_FILES] = {"files", "files", "code and mapped files; can be dropped"},
    [PART_SHARED] = {"shared", "shared memory", "System V, POSIX, memfd and tmpfs"},
    [PART_PROBES] = {"proftop", "proftop", "the probes' ring"},
    [PART_DUPLICATES] = {"duplicates", "in others too", "counted for an older process"},
    [PART_HUGE] = {"huge", "huge pages", "transparent; among the resident parts"},
    [PART_HUGETLB] = {"hugetlb", "hugetlb pages", "reserved huge pages; not in RSS"},
    [PART_SWAP] = {"swap", "swap", "private pages swapped out; not in RSS"},
    [PART_PAGE_TABLES] = {"page_tables", "page tables", "the kernel's; not in RSS"},
};

static const series_id series_of_parts[PART_COUNT] = {
    [PART_HEAP] = SERIES_RSS_HEAP,           [PART_RETAINED] = SERIES_RSS_RETAINED,
    [PART_ARENAS] = SERIES_RSS_ARENAS,       [PART_MAPPED] = SERIES_RSS_MAPPED,
    [PART_STACKS] = SERIES_RSS_STACKS,       [PART_STATIC] = SERIES_RSS_STATIC,
    [PART_PROBES] = SERIES_RSS_PROBES,       [PART_HUGE] = SERIES_RSS_HUGE,
    [PART_HUGETLB] = SERIES_HUGETLB,         [PART_SWAP] = SERIES_SWAP,
    [PART_PAGE_TABLES] = SERIES_PAGE_TABLES,
};

static int64_t duplicates_in(const int64_t *values, series_id series) {
    int64_t anonymous = values[SERIES_DUPLICATE_ANONYMOUS], file = values[SERIES_DUPLICATE_FILE];
    return series == SERIES_RSS_ANONYMOUS ? anonymous
           : series == SERIES_RSS_FILE    ? file
           : series == SERIES_RSS
               ? wrapping_add(wrapping_add(anonymous, file), values[SERIES_DUPLICATE_SHARED])
               : 0;
}

static int64_t own_level(const int64_t *values, series_id series) {
    return wrapping_subtract(values[series], duplicates_in(values, series));
}

int64_t memory_split_level(const struct readings *readings, series_id series) {
    return readings->pid ? readings->values[series] : own_level(readings->values, series);
}

struct memory_split memory_split_of(const struct readings *readings) {
    const int64_t *values = readings->values;
    struct memory_split split = {memory_split_level(readings, SERIES_RSS)};
    int64_t *parts = split.parts;
    for (enum memory_part part = 0; part < PART_COUNT; part++)
        parts[part] = series_of_parts[part] ? values[series_of_parts[part]] : 0;
    parts[PART_FILES] = own_level(values, SERIES_RSS_FILE);
    parts[PART_DUPLICATES] = readings->pid ? duplicates_in(values, SERIES_RSS) : 0;
    /* The last part of the anonymous memory, and the last of the whole, are what is left. */
    int64_t left = own_level(values, SERIES_RSS_ANONYMOUS);
    for (enum memory_part part = 0; part < PART_OTHER_ANONYMOUS; part++)
        left = wrapping_subtract(left, parts[part]);
    parts[PART_OTHER_ANONYMOUS] = left;
    left = split.resident;
    for (enum memory_part part = 0; part < PART_RESIDENT_COUNT; part++)
        left = wrapping_subtract(left, parts[part]);
    parts[PART_SHARED] = left;
    return split;
}
