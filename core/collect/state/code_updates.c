#include "core/collect/state/code_updates.h"

/* An address that is no code at all would otherwise have the maps read for every sample. */
#define REREAD_PAUSE_AFTER_MISS (250 * MILLISECOND)
/* Without probes or perf events nothing reports an unloaded library, so the maps expire. */
#define MAPS_LIFETIME (100 * MILLISECOND)

static uint32_t ring_epoch(const struct process *process) {
    const struct ring_header *header = process->probes.header;
    uint32_t done = header ? header->unloads_done : 0;
    return !header || header->unloads_begun == done ? done : EPOCH_UNSTABLE;
}

static bool read_maps(struct process *process, uint32_t epoch) {
    if (epoch == EPOCH_UNSTABLE || ring_epoch(process) != epoch || process->has_ended)
        return false;
    process->maps.read_at = clock_now();
    process->maps.epoch = epoch;
    bool is_read = code_map_read(&process->code, epoch, process->has_perf_events);
    if (ring_epoch(process) == epoch)
        return is_read;
    /* A library was unloaded during the read, so use the probes' list from before that. */
    code_map_forget(&process->code, epoch, epoch);
    return process->session->hooks->read_modules_ahead(process, epoch, true);
}

static bool find_mappings(void *context, uint64_t address, uint32_t epoch) {
    enum { KEPT_EPOCHS = 4 };
    struct process *process = context;
    if (epoch == EPOCH_UNSTABLE)
        return false;
    if (epoch >= KEPT_EPOCHS)
        code_map_forget(&process->code, 0, epoch - KEPT_EPOCHS);
    if (process->probes.header &&
        process->session->hooks->read_modules_ahead(process, epoch, false))
        return true;
    bool is_same_epoch = process->maps.read_at && process->maps.epoch == epoch;
    if (is_same_epoch && process->maps.missed_address == address) {
        process->maps.miss_at = process->maps.read_at;
        process->maps.missed_address = 0;
    }
    int64_t pause = process->maps.miss_at == process->maps.read_at ? REREAD_PAUSE_AFTER_MISS : 0;
    if (is_same_epoch && clock_now() - process->maps.read_at < pause)
        return false;
    process->maps.missed_address = address;
    return read_maps(process, epoch);
}

void code_updates_begin(struct process *process) {
    process->maps.read_at = 0;
    process->code.binaries = &process->session->binaries;
    process->code.own_pid = process->own_pid;
    process->code.find_mappings = find_mappings;
    process->code.context = process;
    clock_gettime(CLOCK_REALTIME, &process->code.start_time);
    code_map_use_thread(&process->code, process->proc_pid, process->pid);
}

uint32_t code_updates_epoch(struct process *process) {
    bool hears_of_unloads = process->has_perf_events || process_has_live_ring(process);
    uint32_t epoch = ring_epoch(process);
    if (!hears_of_unloads && process->session->now - process->maps.read_at > MAPS_LIFETIME)
        read_maps(process, epoch);
    return epoch;
}

void code_updates_open_all(struct process *process) {
    /* The maps give inodes, which tell a file without a build id from one that replaced it. */
    if (!process->maps.read_at)
        read_maps(process, ring_epoch(process));
    code_map_open_all(&process->code);
}
