#include "core/collect/ring/modules.h"

#include <limits.h>

static void add_module(struct process *process, const struct ring_record *record) {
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

bool ring_modules_read_ahead(struct process *process, uint32_t epoch, bool from_tail) {
    struct ring_reader *ring = &process->ring->reader;
    uint64_t head = ring->header->head & ~(uint64_t)(RING_ALIGNMENT - 1);
    bool is_found = false;
    if (head - ring->tail > ring->data_bytes)
        return false;
    if (from_tail || process->ring->looked_ahead - ring->tail > head - ring->tail)
        process->ring->looked_ahead = ring->tail;
    struct ring_record record;
    for (uint64_t at = process->ring->looked_ahead; ring_reader_peek(ring, &at, head, &record);
         process->ring->looked_ahead = at) {
        if (record.type != EVENT_MODULE)
            continue;
        if (record.epoch > epoch)
            break;
        add_module(process, &record);
        is_found = true;
    }
    return is_found;
}

void ring_modules_take(struct process *process, const struct ring_record *record) {
    /* The difference wraps round unless the read-ahead has already passed, and added, this one. */
    if (process->ring->looked_ahead - process->ring->reader.tail > process->ring->reader.data_bytes)
        add_module(process, record);
}
