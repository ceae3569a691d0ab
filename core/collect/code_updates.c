#include "core/collect/code_updates.h"

#include "core/base/file.h"

#include <limits.h>
#include <stdio.h>

/* An address that is no code at all would otherwise have the maps read for every sample. */
#define REREAD_PAUSE_AFTER_MISS (250 * MILLISECOND)
/* With nothing to tell us of unloaded libraries, what we know of them goes stale. */
#define UNTOLD_MAPS_LIFE (100 * MILLISECOND)

static void add_module(struct process *process, const struct record *record) {
    struct ring_module module;
    char path[PATH_MAX] = "";
    if (record->payload_bytes <= sizeof module)
        return;
    memcpy(&module, record->payload, sizeof module);
    memcpy(path, record->payload + sizeof module,
           MIN(record->payload_bytes - sizeof module, sizeof path - 1));
    struct mapping mapping = {
        .start = record->subject,
        .limit = record->subject + record->amount,
        .offset = record->detail,
        .path = path,
        .is_permanent = record->flags & EVENT_PERMANENT,
        .epoch = record->epoch,
    };
    elf_file_spell_build_id(mapping.build_id, module.build_id,
                            MIN(module.build_id_size, sizeof module.build_id));
    if (path[0] && record->epoch != EPOCH_UNSTABLE)
        code_map_add(&process->code, &mapping);
}

static bool look_ahead_for(struct process *process, uint32_t epoch) {
    struct ring_reader *ring = &process->ring;
    uint64_t head = ring->header->head & ~(uint64_t)(RING_ALIGNMENT - 1);
    bool is_found = false;
    if (head - ring->tail > ring->data_bytes)
        return false;
    if (process->looked_ahead - ring->tail > head - ring->tail)
        process->looked_ahead = ring->tail;
    struct record record;
    for (uint64_t at = process->looked_ahead; ring_reader_peek(ring, &at, head, &record);
         process->looked_ahead = at) {
        if (record.type != EVENT_MODULE)
            continue;
        if (record.epoch > epoch)
            break;
        add_module(process, &record);
        is_found = true;
    }
    return is_found;
}

void code_updates_take_module(struct process *process, const struct record *record) {
    /* One that the look ahead has passed is known already. */
    if (process->looked_ahead - process->ring.tail > process->ring.data_bytes)
        add_module(process, record);
}

static uint32_t ring_epoch(const struct process *process) {
    const struct ring_header *header = process->ring.header;
    uint32_t done = header ? header->unloads_done : 0;
    return !header || header->unloads_begun == done ? done : EPOCH_UNSTABLE;
}

static bool read_maps(struct process *process, uint32_t epoch) {
    if (epoch == EPOCH_UNSTABLE || ring_epoch(process) != epoch || process->has_ended)
        return false;
    process->maps_read_at = clock_now();
    process->maps_epoch = epoch;
    bool is_read = code_map_read(&process->code, epoch, process->has_perf_events);
    if (ring_epoch(process) == epoch)
        return is_read;
    /* A library went while we read, so go by what the probes listed before it did. */
    code_map_forget(&process->code, epoch, epoch);
    process->looked_ahead = process->ring.tail;
    return look_ahead_for(process, epoch);
}

bool code_updates_learn(void *context, uint64_t address, uint32_t epoch) {
    enum { KEPT_EPOCHS = 4 };
    struct process *process = context;
    if (epoch == EPOCH_UNSTABLE)
        return false;
    if (epoch >= KEPT_EPOCHS)
        code_map_forget(&process->code, 0, epoch - KEPT_EPOCHS);
    if (process->ring.header && look_ahead_for(process, epoch))
        return true;
    bool is_same_epoch = process->maps_read_at && process->maps_epoch == epoch;
    if (is_same_epoch && process->missed_address == address) {
        process->maps_miss_at = process->maps_read_at;
        process->missed_address = 0;
    }
    int64_t pause = process->maps_miss_at == process->maps_read_at ? REREAD_PAUSE_AFTER_MISS : 0;
    if (is_same_epoch && clock_now() - process->maps_read_at < pause)
        return false;
    process->missed_address = address;
    return read_maps(process, epoch);
}

uint32_t code_updates_epoch(struct process *process) {
    bool is_told = process->has_perf_events || process_has_live_ring(process);
    uint32_t epoch = ring_epoch(process);
    if (!is_told && process->sampler->now - process->maps_read_at > UNTOLD_MAPS_LIFE)
        read_maps(process, epoch);
    return epoch;
}

uint32_t code_updates_epoch_at(struct process *process, int64_t time) {
    uint32_t epoch = code_updates_epoch(process);
    if (epoch != process->settled_epoch) {
        process->settled_epoch = epoch;
        process->settled_since = clock_now();
    }
    return time >= process->settled_since ? epoch : EPOCH_UNSTABLE;
}

static bool has_lost_ring(const struct process *process) {
    char path[48];
    struct buffer maps = {0};
    snprintf(path, sizeof path, "/proc/%d/maps", process->code.tid);
    bool is_lost = file_read_all(path, &maps, SIZE_MAX) && maps.count &&
                   !strstr(maps.items, "memfd:proftop-ring");
    array_free(&maps);
    return is_lost;
}

void code_updates_check_image(struct process *process) {
    char path[48];
    struct stat program;
    struct task_stat stat_line;
    snprintf(path, sizeof path, "/proc/%d/exe", process->code.tid);
    if (stat(path, &program) != 0 || program.st_ino == process->program_inode)
        return;
    bool has_changed = process->program_inode && !process->has_perf_events;
    if (process->ring.header ? process_has_live_ring(process) && has_lost_ring(process)
                             : has_changed) {
        struct task_files files = {process->proc_pid, process->proc_pid};
        process_exec(process, proc_read_stat(&files, &stat_line) ? stat_line.name : "");
        proc_close(&files, false);
    }
    process->program_inode = program.st_ino;
    /* Inodes tell a file without a build id from one that replaced it. */
    if (!process->maps_read_at)
        read_maps(process, ring_epoch(process));
    code_map_open_all(&process->code);
}
