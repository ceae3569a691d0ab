#include "core/collect/ring/image.h"

#include "core/collect/ring/header.h"
#include "core/collect/turns/area.h"
#include "core/collect/turns/histograms.h"

enum { MAX_PLAUSIBLE_LOSS = 100000000 };

void ring_image_open(struct process *process, const struct greeting *greeting, int fd) {
    struct probe_status *probes = &process->probes;
    struct ring_reader *reader = &process->ring->reader;
    memcpy(probes->lineage, greeting->lineage, sizeof probes->lineage);
    probes->failures = greeting->join.failures;
    probes->is_late = greeting->join.is_late;
    sink_count(process, SERIES_LOST,
               !!(probes->failures & (FAILURE_CROWDED_JOIN | FAILURE_NO_RING)));
    if (fd >= 0 &&
        !ring_reader_map(reader, fd, greeting->join.data_bytes, greeting->join.heap_buckets))
        probes->failures |= FAILURE_NO_RING;
    probes->header = reader->header;
    if (reader->header) {
        probes->enabled = reader->header->settings.probes;
        probes->openers =
            ring_opener_table(reader->header, reader->data_bytes, reader->heap_buckets);
    }
    /* The two differ only where the process is in a time namespace of its own. */
    turn_area_open(process, reader->turn_area, (uint8_t)greeting->join.generation,
                   wrapping_subtract(process->image_since, greeting->join.time));
}

static int64_t growth(uint64_t *last, uint64_t value) {
    uint64_t grown = value - *last;
    *last = value;
    return grown <= MAX_PLAUSIBLE_LOSS ? (int64_t)grown : 1;
}

/* A free that we missed must not show as a leak. */
static void drop_what_has_gone(struct process *process) {
    struct ring_process *ring = process->ring;
    struct batch *batch = &process->session->sink->batch;
    for (size_t i = ring->heap.all.count; i--;)
        if (!ring_reader_holds_block(&ring->reader, ring->heap.all.items[i].key))
            live_set_remove(&ring->heap, ring->heap.all.items[i].key, batch);
    struct buffer maps = {0};
    if (ring->regions.count && !process->has_ended &&
        proc_read_file(process->code.tid, "maps", &maps))
        regions_keep_listed(&ring->regions, buffer_text(&maps), batch);
    array_free(&maps);
}

void ring_image_count_losses(struct process *process) {
    struct ring_process *ring = process->ring;
    const struct ring_header *header = ring->reader.header;
    if (!header)
        return;
    int64_t lost_frees = growth(&ring->last.lost_frees, header->lost_frees);
    int64_t skipped = growth(&ring->last.skipped, ring->reader.skipped);
    sink_count(process, SERIES_LOST, growth(&ring->last.lost, header->lost) + lost_frees + skipped);
    /* The allocation whose free was lost may itself be still in the ring. */
    if (lost_frees || skipped)
        ring->doubted_until = ring_reader_head(&ring->reader);
    if (ring->doubted_until)
        drop_what_has_gone(process);
    if (ring->reader.tail >= ring->doubted_until)
        ring->doubted_until = 0;
}

void ring_image_add_readings(struct process *process, int64_t elapsed, bool has_levels) {
    uint32_t failures = process->probes.failures;
    process->ring->bytes_read = process->ring->segment_looks = 0;
    ring_header_read_meters(process, elapsed, has_levels);
    if (!has_levels || !process->has_probes)
        return;
    bool has_lost_ring = !process->probes.header && !process->has_ended;
    sink_count(process, SERIES_HEAP, process->ring->heap.total);
    sink_count(process, SERIES_MAPPED, process->ring->regions.total);
    sink_count(process, SERIES_UNPROBED, has_lost_ring || (failures & FAILURES_FINAL));
    sink_count(process, SERIES_OWN_ALLOCATOR, !!(failures & FAILURE_OWN_ALLOCATOR));
}

bool ring_image_holds_anything(const struct process *process) {
    for (size_t i = 0; i < RING_MAX_PROFILES; i++)
        if (process->ring->custom[i].all.count)
            return true;
    return process->ring->heap.all.count || process->ring->regions.total;
}

void ring_image_close(struct process *process) {
    struct ring_process *ring = process->ring;
    struct batch *batch = &process->session->sink->batch;
    turn_histograms_read(process);
    turn_area_close(process);
    ring_reader_unmap(&ring->reader);
    process->probes.header = NULL;
    live_set_release(&ring->heap, batch);
    for (size_t i = 0; i < RING_MAX_PROFILES; i++)
        live_set_release(&ring->custom[i], batch);
    regions_unmap(&ring->regions, 0, UINT64_MAX, batch);
    map_free(&ring->creations);
    *ring = (struct ring_process){.bytes_read = ring->bytes_read};
}
