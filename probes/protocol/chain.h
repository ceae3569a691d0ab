/* A chain is a thread's interpreted frames, innermost first. An interpreter keeps them as a linked
 * list, in runs: one for each call of its loop from native code. Each run has an anchor, an address
 * inside that call's native frame.
 *
 * The collector knows the interpreter, and writes a plan of what to copy. The probes follow it for
 * their own thread, and the collector for threads that it watches from outside. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a code object points to, and its frames are named by. */
enum chain_part { CHAIN_NAME, CHAIN_FILE, CHAIN_LINES, CHAIN_PART_COUNT };

/* Offsets in bytes. Their types are narrow enough that no value can lead out of a buffer. */
struct chain_plan {
    uint64_t
        key_address; /* Two ints: whether it is set, and the pthread key of a thread's state. */
    struct {
        uint16_t id, tid; /* Its pthread_t, and the kernel's id. */
        uint16_t current; /* The innermost frame or, where runs have records, the innermost run. */
        uint16_t unused;  /* Two pointers: the memory between them holds frames that are gone. */
    } thread;
    struct {
        uint8_t has_records; /* Then the record is the anchor; else the frame that ends the run. */
        uint8_t frame, previous;
    } run;
    struct {
        uint8_t code, previous, instruction;
        uint8_t code_tag_bits;   /* A mask of the bits in `code` that are no part of the address. */
        uint8_t mark, least_end; /* A frame whose byte at `mark` is at least that ends its run, */
        uint8_t end_has_code;    /* and may be a mere placeholder. */
    } frame;
    struct {
        uint64_t type_address;
        uint64_t identity; /* A bit for each 4 bytes that never change while the object lives. */
        uint8_t users, type, length, instructions, instruction_bytes;
        uint8_t needs_parts; /* Its successor at the same address may differ only in its parts. */
    } code;
    struct chain_part_plan {
        uint8_t pointer, length, start;
        /* Unless the byte at `flags` has the bit `narrow`, the contents are at `wide_start`, and
         * that byte, shifted, gives the size of a unit. A `narrow` of 0: they are always bytes. */
        uint8_t flags, narrow, wide_start, width_shift;
    } parts[CHAIN_PART_COUNT];
};

enum chain_link_kind {
    LINK_FRAME,
    LINK_ANCHOR, /* Of the frames since the anchor before. */
};

struct chain_link {
    /* A hash of a code object's address and identity. Unlike the address, it is never reused. */
    uint64_t code;
    uint64_t address; /* Of the instruction; or the anchor. */
    int32_t offset;   /* From the first instruction, in bytes. */
    uint32_t kind;
};

enum chain_status {
    CHAIN_UNREAD, /* The thread has no state, or it made no sense. */
    CHAIN_WHOLE,
    CHAIN_CUT, /* The outer frames are missing, and the last ones have no anchor. */
};

enum { CHAIN_MAX_LINKS = 2048, CHAIN_CODE_BYTES = 256 };

struct chain_header {
    uint32_t count;
    uint32_t status; /* enum chain_status */
};

/* A copy of a code object. Its parts follow in order, each from its object's first byte. */
struct chain_code {
    uint8_t object[CHAIN_CODE_BYTES + sizeof(uint64_t)];
    uint32_t part_bytes[CHAIN_PART_COUNT];
};

/* In the ring's header. The plan is written before its serial. */
struct chain_orders {
    _Atomic uint32_t serial; /* 0 while there is no plan. */
    _Atomic uint32_t round;  /* In each, the probes send a code object once. */
    struct chain_plan plan;
};
