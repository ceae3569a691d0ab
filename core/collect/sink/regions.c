#include "core/collect/sink/regions.h"

#include "core/base/numbers.h"

#include <search.h>

typedef ARRAY(struct region) region_list;

/* Regions never overlap one another, so "equal" finds any that overlaps a range. */
static int compare_regions(const void *left, const void *right) {
    const struct region *a = left, *b = right;
    return a->limit <= b->start ? -1 : b->limit <= a->start;
}

static void count(struct regions *regions, const struct region *region, int sign,
                  struct batch *batch) {
    int64_t bytes = region->is_reserved ? 0 : sign * (int64_t)(region->limit - region->start);
    regions->count += (size_t)sign;
    regions->total += bytes;
    if (bytes)
        array_push(&batch->samples, (struct sample){.task = region->task,
                                                    .stack = region->stack,
                                                    .track = TRACK_MMAP,
                                                    .tags = region->tags,
                                                    .count = sign,
                                                    .value = bytes});
}

static void insert(struct regions *regions, struct region region, struct batch *batch) {
    if (region.start >= region.limit)
        return;
    struct region *kept = memory_zeroed(1, sizeof *kept);
    *kept = region;
    if (tsearch(kept, &regions->tree, compare_regions))
        count(regions, kept, 1, batch);
    else
        free(kept);
}

static struct region part_of(struct region region, uint64_t start, uint64_t limit) {
    region.start = MAX(region.start, start);
    region.limit = MIN(region.limit, limit);
    return region;
}

static void cut_out(struct regions *regions, uint64_t start, uint64_t limit, region_list *taken,
                    struct batch *batch) {
    struct region range = {start, limit}, **found;
    while (start < limit && (found = tfind(&range, &regions->tree, compare_regions))) {
        struct region *region = *found;
        tdelete(region, &regions->tree, compare_regions);
        count(regions, region, -1, batch);
        insert(regions, part_of(*region, 0, start), batch);
        insert(regions, part_of(*region, limit, UINT64_MAX), batch);
        if (taken)
            array_push(taken, part_of(*region, start, limit));
        free(region);
    }
}

void regions_unmap(struct regions *regions, uint64_t start, uint64_t limit, struct batch *batch) {
    cut_out(regions, start, limit, NULL, batch);
}

bool regions_map(struct regions *regions, struct region region, struct batch *batch) {
    regions_unmap(regions, region.start, region.limit, batch);
    if (regions->count >= REGIONS_MAX)
        return false;
    insert(regions, region, batch);
    return true;
}

const struct region *regions_find(const struct regions *regions, uint64_t address) {
    return regions_find_in(regions, address, address + 1);
}

const struct region *regions_find_in(const struct regions *regions, uint64_t start,
                                     uint64_t limit) {
    struct region range = {start, limit};
    struct region **found = tfind(&range, &regions->tree, compare_regions);
    return found ? *found : NULL;
}

void regions_keep_listed(struct regions *regions, const char *maps, struct batch *batch) {
    uint64_t previous_limit = 0;
    for (char *dash; maps; maps = strchr(dash, '\n')) {
        uint64_t start = strtoull(maps, &dash, 16);
        if (*dash != '-')
            return;
        regions_unmap(regions, previous_limit, start, batch);
        previous_limit = strtoull(dash + 1, NULL, 16);
    }
}

void regions_protect(struct regions *regions, uint64_t start, uint64_t limit, bool is_reserved,
                     struct batch *batch) {
    struct region range = {start, limit}, **found = tfind(&range, &regions->tree, compare_regions);
    if (!found || regions->count >= REGIONS_MAX ||
        ((*found)->is_reserved == is_reserved && (*found)->start <= start &&
         limit <= (*found)->limit))
        return;
    region_list taken = {0};
    cut_out(regions, start, limit, &taken, batch);
    array_each (piece, &taken) {
        piece->is_reserved = is_reserved;
        insert(regions, *piece, batch);
    }
    array_free(&taken);
}
