/* What code lies where in one process. An address may be reused after an unload, so a mapping that
 * is not permanent holds only for its epoch: the stretch between two changes of the mappings. */
#pragma once

#include "core/symbols/binaries.h"
#include "core/symbols/jit_names.h"

struct mapping {
    uint64_t start, limit, offset;
    char *path;                         /* NULL for generated code. */
    char build_id[BUILD_ID_TEXT_BYTES]; /* This and the inode identify the file, if known. */
    uint64_t inode;
    bool is_permanent;
    uint32_t epoch;
    /* Set for anonymous code that may be a copy of the file's: where `offset` is mapped. */
    uint64_t neighbour;

    bool was_opened;
    struct binary *binary; /* Opened on first use; NULL where that failed. */
    uint64_t bias;         /* Load bias: a process's address minus the file's. */
};

struct code_map {
    struct binaries *binaries;
    char root[48];              /* /proc/TID/root, through a live thread. */
    pid_t tid;                  /* That thread as /proc numbers it, */
    pid_t memory_tid;           /* and as system calls do. */
    pid_t own_pid;              /* In its own pid namespace. */
    struct timespec start_time; /* A file changed later is not the one that was loaded. */
    ARRAY(struct mapping) mappings;
    size_t last_hit;
    uint32_t changes; /* Grows when a mapping is added or opened. */
    struct jit_names jit;
    struct map tail_call_index; /* By return address: a run of `tail_call_frames`. */
    ARRAY(frame_id) tail_call_frames;
    /* Called for an unknown address, to add mappings. Returns whether to search again. */
    bool (*find_mappings)(void *context, uint64_t address, uint32_t epoch);
    void *context;
};

void code_map_use_thread(struct code_map *map, pid_t tid, pid_t memory_tid);
/* Replaces whatever it overlaps in its epoch. The path is copied. */
void code_map_add(struct code_map *map, const struct mapping *mapping);
/* Reads /proc/TID/maps into `epoch`; false if it cannot. `keeps_files` leaves known files alone,
 * for a map that perf events update in order with the samples: /proc is ahead of those. */
bool code_map_read(struct code_map *map, uint32_t epoch, bool keeps_files);
/* Forgets the mappings that are not permanent, from epoch `first` to `last`. */
void code_map_forget(struct code_map *map, uint32_t first, uint32_t last);
void code_map_clear(struct code_map *map);
/* Opens the file of one of its mappings, unless that has been tried. */
void code_map_open(struct code_map *map, struct mapping *mapping);
/* Opens every file now, before it can be deleted or replaced. */
void code_map_open_all(struct code_map *map);

/* These return NULL where no code is known to be; a mapping is valid until the next call. Only the
 * first never calls `find_mappings`. */
struct mapping *code_map_known(struct code_map *map, uint64_t address, uint32_t epoch);
struct mapping *code_map_search(struct code_map *map, uint64_t address, uint32_t epoch);

static inline bool mapping_holds(const struct mapping *mapping, uint64_t address, uint32_t epoch) {
    return address - mapping->start < mapping->limit - mapping->start &&
           (mapping->is_permanent || mapping->epoch == epoch);
}

static inline struct mapping *code_map_find(struct code_map *map, uint64_t address,
                                            uint32_t epoch) {
    struct mapping *last =
        map->last_hit < map->mappings.count ? &map->mappings.items[map->last_hit] : NULL;
    return last && last->was_opened && mapping_holds(last, address, epoch)
               ? last
               : code_map_search(map, address, epoch);
}

/* Adds to `name` the variable at an address, as "name" or "name+0x28". */
bool code_map_name_variable(struct code_map *map, uint64_t address, struct buffer *name);
/* Names generated code from a perf map that came after its samples, or says how to get a map. */
void code_map_name_generated_code(struct code_map *map);
