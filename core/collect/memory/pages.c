#include "core/collect/memory/pages.h"

#include "core/base/numbers.h"

#include <sys/ioctl.h>
#include <unistd.h>

#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)
#define PAGE_OF_FILE (UINT64_C(1) << 61)
#define PAGE_EXCLUSIVE (UINT64_C(1) << 56)

/* The kernel's struct pm_scan_arg and struct page_region, which older headers lack. */
struct scan_request {
    uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
    uint64_t inverted, required, any_of, returned;
};

struct scan_region {
    uint64_t start, end, categories;
};

#define SCAN_PAGEMAP _IOWR('f', 16, struct scan_request)
enum { SCAN_IS_ZERO_PAGE = 1 << 5, SCAN_IS_HUGE = 1 << 6 };

static size_t read_entries(int pagemap, uint64_t address, uint64_t *entries, size_t count) {
    ssize_t got = pread(pagemap, entries, count * sizeof *entries,
                        (off_t)(address / PAGE_BYTES * sizeof *entries));
    return (size_t)MAX(got, 0) / sizeof *entries;
}

bool pages_is_present(int pagemap, uint64_t address) {
    uint64_t entry;
    return read_entries(pagemap, address, &entry, 1) && (entry & PAGE_PRESENT);
}

static bool is_huge(struct page_counter *counter, uint64_t address) {
    struct scan_region region;
    struct scan_request request = {.size = sizeof request,
                                   .start = address,
                                   .end = address + PAGE_BYTES,
                                   .regions = (uintptr_t)&region,
                                   .region_count = 1,
                                   .inverted = SCAN_IS_ZERO_PAGE,
                                   .required = SCAN_IS_HUGE | SCAN_IS_ZERO_PAGE,
                                   .returned = SCAN_IS_HUGE};
    int found = counter->counts.lacks_huge ? -1 : ioctl(counter->pagemap, SCAN_PAGEMAP, &request);
    counter->counts.lacks_huge = found < 0;
    return found > 0;
}

/* One window's place in the set, which is looked up when it is first needed. */
struct set_cursor {
    uint64_t key;
    size_t position; /* One more than its index. */
};

/* Returns whether the page was there already. */
static bool add_to_set(struct page_set *set, struct set_cursor *window, uint64_t page) {
    if (!window->position) {
        const struct window_bits *bits =
            map_item(&set->positions, &set->windows, window->key, (struct window_bits){0});
        window->position = (size_t)(bits - set->windows.items) + 1;
    }
    uint64_t *word = &set->windows.items[window->position - 1].words[page / 64];
    bool was_there = *word >> page % 64 & 1;
    *word |= UINT64_C(1) << page % 64;
    return was_there;
}

/* `part` lies within one window of its file, or of the address space. */
static void count_window(struct page_counter *counter, const struct area *part, int64_t weight) {
    struct page_counts *counts = &counter->counts;
    uint64_t entries[MAX_WINDOW_PAGES], first = part->offset % WINDOW_BYTES / PAGE_BYTES;
    size_t count = read_entries(counter->pagemap, part->start, entries,
                                (part->limit - part->start) / PAGE_BYTES);
    struct set_cursor by_address = {part->start - first * PAGE_BYTES};
    struct set_cursor by_offset = {map_mix(part->file) + part->offset / WINDOW_BYTES};
    const struct region *region = regions_find_in(counter->regions, part->start, part->limit);
    uint64_t own_pages = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t entry = entries[i], address = part->start + i * PAGE_BYTES;
        if (!(entry & (PAGE_PRESENT | PAGE_SWAPPED)))
            continue;
        bool is_of_file = part->kind != PAGES_ANONYMOUS && (entry & PAGE_OF_FILE);
        enum page_kind kind = !(entry & PAGE_PRESENT)                     ? PAGES_SWAPPED
                              : is_of_file || part->kind == PAGES_HUGETLB ? part->kind
                                                                          : PAGES_ANONYMOUS;
        /* Processes may share the tables of a file's huge pages, which then look exclusive. */
        bool is_exclusive = !is_of_file && (entry & PAGE_EXCLUSIVE);
        counts->all[kind] += weight;
        if (!is_exclusive &&
            add_to_set(counter->set, is_of_file ? &by_offset : &by_address, first + i)) {
            counts->duplicates[kind] += weight;
            continue;
        }
        own_pages += kind == PAGES_ANONYMOUS || kind == PAGES_SHARED;
        counts->ring += part->is_ring ? weight : 0;
        if (kind != PAGES_ANONYMOUS)
            continue;
        bool is_mapped = region && part->use != USE_STACK &&
                         ((region->start <= address && address < region->limit) ||
                          regions_find(counter->regions, address));
        (is_exclusive ? counts->exclusive : counts->common)[is_mapped ? USE_MAPPED : part->use] +=
            weight;
    }
    if (own_pages == WINDOW_PAGES && is_huge(counter, part->start))
        counts->huge += weight * (int64_t)WINDOW_PAGES;
}

void pages_count_next(struct page_counter *counter, struct area *area) {
    uint64_t stride = area->stride, span = stride * WINDOW_BYTES, block = area->offset / span;
    uint64_t size = MIN(span - area->offset % span, area->limit - area->start);
    uint64_t picked = block * span + map_mix(map_mix(block + 1)) % stride * WINDOW_BYTES;
    uint64_t from = MAX(picked, area->offset), to = MIN(picked + WINDOW_BYTES, area->offset + size);
    if (from < to) {
        struct area part = *area;
        part.start += from - area->offset;
        part.limit = part.start + (to - from);
        part.offset = from;
        count_window(counter, &part, (int64_t)(stride * PAGE_BYTES));
    }
    area->start += size;
    area->offset += size;
}

void page_set_free(struct page_set *set) {
    map_free(&set->positions);
    array_free(&set->windows);
}
