/* Follows a chain_plan. A thread may be stopped halfway through linking a frame, so the kernel
 * reads all that a frame points to, and all walks are bounded. Safe in a signal handler. */
#pragma once

#include "probes/protocol/chain.h"

#include <sys/uio.h>

enum {
    COPIER_BLOCK_BYTES = 2048, /* It divides the size of any page. */
    COPIER_BLOCKS = 8,
    COPIER_BATCH = 16, /* Code objects in one read. */
    COPIER_PIECE_BYTES = 320,
    COPIER_KNOWN_CODES = 128,
    COPIER_READABLE_PARTS = 2048,
};

struct chain_copier {
    /* The caller sets these. `read` is process_vm_readv, and gives a negative number on failure. */
    struct chain_plan plan;
    long (*read)(int tid, const struct iovec *to, const struct iovec *from, size_t count);
    int tid;
    bool is_own_thread;

    size_t work; /* Grows by about 1 for each microsecond of reading. */
    struct chain_header chain;
    struct chain_link links[CHAIN_MAX_LINKS];

    uint64_t readable[COPIER_READABLE_PARTS]; /* See load_part. It lasts from call to call. */

    /* The rest is room to work in. */
    unsigned blocks_read;
    struct known_code {
        uint64_t address, hash, length;
    } known[COPIER_KNOWN_CODES], batch[COPIER_BATCH];
    struct iovec to[COPIER_BATCH * CHAIN_PART_COUNT], from[COPIER_BATCH * CHAIN_PART_COUNT];
    struct code_part {
        uint64_t address;
        struct iovec loaded;
        const struct iovec *piece; /* That, or one of `to`. */
    } parts[COPIER_BATCH][CHAIN_PART_COUNT];
    struct copied_block {
        uint64_t start, size;
        uint8_t bytes[COPIER_BLOCK_BYTES + sizeof(uint64_t)];
    } blocks[COPIER_BLOCKS];
    uint8_t pieces[COPIER_BATCH * CHAIN_PART_COUNT][COPIER_PIECE_BYTES];
};

/* Lists the links of the thread with that state, which must hold `id` at `id_offset`. Until they
 * are identified, each has its code object's address in place of the hash. */
void chain_walk(struct chain_copier *copier, uint64_t state, uint16_t id_offset, uint64_t id);
/* Fills in hashes and offsets. A link that leads to no live code object gets the hash 0. */
void chain_identify(struct chain_copier *copier);

/* Copying an identified link's code object takes two steps, since its size comes first. The first
 * returns the bytes that the parts need. The second is false unless the object has stayed alive. */
size_t chain_measure_code(struct chain_copier *copier, const struct chain_link *link,
                          struct chain_code *code);
bool chain_copy_parts(struct chain_copier *copier, const struct chain_link *link,
                      const struct chain_code *code, uint8_t *parts);

static inline uint64_t chain_mix(uint64_t hash, uint64_t word) {
    return ((hash ^ hash >> 29) + word) * 0x9e3779b97f4a7c15u;
}
