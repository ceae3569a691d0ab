/* What code lies where in one process. A name is right or absent, never another file's: a range
 * that may have been unloaded counts only for the epoch in which it was seen. */
#pragma once

#include "core/symbols/binaries.h"
#include "core/symbols/jit_names.h"

struct mapping {
    uint64_t start, limit, offset;
    char *path;                         /* NULL for generated code. */
    char build_id[BUILD_ID_TEXT_BYTES]; /* What the file must have: either may be unknown. */
    uint64_t inode;
    bool is_permanent;
    uint32_t epoch;

    bool is_tried;
    struct binary *binary; /* Opened on first use; NULL where that failed. */
    uint64_t bias;         /* The process's addresses less the file's. */
};

struct code_map {
    struct binaries *binaries;
    char root[48];    /* /proc/TID/root, through a live thread. */
    pid_t tid;        /* That thread as /proc numbers it, */
    pid_t memory_tid; /* and as system calls do. */
    pid_t own_pid;
    struct timespec
        start_time; /* A file changed after this is not the one that the process loaded. */
    ARRAY(struct mapping) mappings;
    size_t last_hit;
    struct jit_names jit;
    struct map tail_positions; /* What core/unwind/tail_calls.c has found, by return address. */
    ARRAY(frame_id) tail_frames;
    /* Called when an address is unknown, to add mappings. Returns whether it is worth looking
     * again. */
    bool (*find_mappings)(void *context, uint64_t address, uint32_t epoch);
    void *context;
};

void code_map_use_thread(struct code_map *map, pid_t tid, pid_t memory_tid);
/* Replaces whatever it overlaps in its epoch. The path is copied. */
void code_map_add(struct code_map *map, const struct mapping *mapping);
/* Reads /proc's list as that of `epoch`. Returns false where it cannot be read. `keeps_files` is
 * for a map that is told of changes in order with the samples, which the list runs ahead of. */
bool code_map_read(struct code_map *map, uint32_t epoch, bool keeps_files);
/* Forgets the mappings that are not permanent, from epoch `first` to `last`. */
void code_map_forget(struct code_map *map, uint32_t first, uint32_t last);
void code_map_clear(struct code_map *map);
/* Opens every file now, before it can be deleted or replaced. */
void code_map_open_all(struct code_map *map);

/* Returns NULL where no code is known to be. Valid until the next call. */
struct mapping *code_map_search(struct code_map *map, uint64_t address, uint32_t epoch);

static inline bool mapping_holds(const struct mapping *mapping, uint64_t address, uint32_t epoch) {
    return address - mapping->start < mapping->limit - mapping->start &&
           (mapping->is_permanent || mapping->epoch == epoch);
}

static inline struct mapping *code_map_find(struct code_map *map, uint64_t address,
                                            uint32_t epoch) {
    struct mapping *last =
        map->last_hit < map->mappings.count ? &map->mappings.items[map->last_hit] : NULL;
    return last && last->is_tried && mapping_holds(last, address, epoch)
               ? last
               : code_map_search(map, address, epoch);
}

/* Adds to `name` the variable at an address, as "name" or "name+0x28". */
bool code_map_name_variable(struct code_map *map, uint64_t address, struct buffer *name);
