#include "core/collect/memory/scan.h"

#include "core/collect/ring/state.h"

enum {
    /* Address space that is mostly empty, such as a sanitizer's, is sampled more thinly still. */
    MAX_WINDOWS_IN_AREA = 4096,
    /* smaps_rollup holds the host's mmap lock for up to 13 ms a GiB. */
    MAX_ROLLUP_BYTES = 256 << 20,
};

bool scan_begin(struct scan *scan, struct process *process, uint64_t stride, struct page_set *set,
                struct map *devices) {
    *scan = (struct scan){.stride = stride};
    if (!areas_open(&scan->reader, process->code.memory_tid, process->code.tid, devices))
        return false;
    scan->process = process;
    scan->counter = (struct page_counter){scan->reader.pagemap, &process->ring->regions, set};
    return true;
}

void scan_end(struct scan *scan) {
    areas_close(&scan->reader);
    array_free(&scan->pending);
    array_free(&scan->arenas);
    scan->process = NULL;
}

static int compare_address(const void *address, const void *area) {
    const struct area *range = area;
    uint64_t at = *(const uint64_t *)address;
    return at < range->start ? -1 : at >= range->limit;
}

/* glibc maps its large blocks one by one, and they are often not touched. They must not hide what
 * is free in the arenas. */
static int64_t heap_in_arenas(const struct scan *scan) {
    int64_t bytes = 0;
    array_each (block, &scan->process->ring->heap.all)
        if (scan->arenas.count && bsearch(&block->key, scan->arenas.items, scan->arenas.count,
                                          sizeof *scan->arenas.items, compare_address))
            bytes += block->sample.value;
    return bytes;
}

static void split_arenas(const struct scan *scan, struct memory_findings *findings) {
    const struct process *process = scan->process;
    const struct memory_process *memory = process->memory;
    int64_t arenas = findings->uses[USE_ARENA], in_use;
    /* Another allocator's memory is known only as what is left. */
    if (scan->reader.has_other_allocator && process_has_live_ring(process) &&
        (process->probes.enabled & PROBE_MMAP)) {
        arenas += findings->uses[USE_OTHER];
        in_use = findings->heap;
    } else {
        in_use = heap_in_arenas(scan);
    }
    /* The blocks from before a fork are in no profile of the child's, yet may all be in use. */
    int64_t copied = memory->inherited -
                     rounded((double)findings->anonymous * findings->duplicates[PAGES_ANONYMOUS]);
    int64_t spare = MAX(arenas - in_use, 0);
    findings->unsplit = memory->has_missed_heap ? spare : CLAMP(copied, 0, spare);
    findings->retained = spare - findings->unsplit;
}

static int64_t huge_by_rollup(const struct process *process, const struct task_status *status) {
    return status->rss <= MAX_ROLLUP_BYTES ? proc_read_huge_pages(process->code.tid) : 0;
}

static void conclude(const struct scan *scan, const struct task_status *status) {
    struct process *process = scan->process;
    const struct page_counts *counts = &scan->counter.counts;
    struct memory_findings findings = {
        .is_surveyed = true,
        .anonymous = status->rss_anonymous,
        .heap = process->ring->heap.total,
        .ring = counts->ring,
        .huge = counts->huge,
        /* The first thread's stack is not one of glibc's. */
        .ended_stacks = MAX(scan->reader.thread_stacks - (status->threads - 1), 0),
    };
    for (enum page_kind kind = 0; kind < PAGE_KIND_COUNT; kind++)
        findings.duplicates[kind] = percent(counts->duplicates[kind], counts->all[kind]) / 100;

    /* The page of zeroes looks like any shared page, but is not in the RSS. So the shared pages are
     * scaled to what the exclusive ones leave of it, which evens out the sampling too. */
    int64_t exclusive = 0;
    for (enum page_use use = 0; use < USE_COUNT; use++)
        exclusive += counts->exclusive[use];
    double scale =
        percent(findings.anonymous - exclusive, counts->all[PAGES_ANONYMOUS] - exclusive) / 100;
    scale = CLAMP(scale, 0, scan->stride > 1 ? 1.25 : 1);
    findings.duplicates[PAGES_ANONYMOUS] =
        scale * percent(counts->duplicates[PAGES_ANONYMOUS], findings.anonymous) / 100;
    for (enum page_use use = 0; use < USE_COUNT; use++)
        findings.uses[use] = counts->exclusive[use] + rounded(scale * (double)counts->common[use]);

    if (counts->lacks_huge)
        findings.huge = rounded((double)huge_by_rollup(process, status) *
                                (1 - findings.duplicates[PAGES_ANONYMOUS]));
    split_arenas(scan, &findings);
    process->memory->findings = findings;
}

static uint64_t stride_of(const struct scan *scan, const struct area *area) {
    uint64_t stride = area->is_large ? scan->stride : 1;
    while ((area->limit - area->start) / WINDOW_BYTES / stride > MAX_WINDOWS_IN_AREA)
        stride *= 2;
    return stride;
}

bool scan_step(struct scan *scan) {
    if (scan->pending.count) {
        struct area *area = &array_last(&scan->pending);
        pages_count_next(&scan->counter, area);
        scan->pending.count -= area->start == area->limit;
        return true;
    }
    if (areas_read(&scan->reader, &scan->pending)) {
        array_each (area, &scan->pending) {
            area->stride = stride_of(scan, area);
            if (area->use == USE_ARENA)
                array_push(&scan->arenas, *area);
        }
        return true;
    }
    struct task_status status;
    if (proc_read_status_of(scan->process->proc_pid, scan->process->code.tid, &status) &&
        status.rss)
        conclude(scan, &status);
    return false;
}
