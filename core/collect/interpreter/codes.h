/* The code objects that are known of a process, by their hashes, and the frames made of them. */
#pragma once

#include "core/collect/state/process.h"

/* Instructions before `limit`, an offset in bytes, and after those of the entry before. */
struct code_line {
    uint32_t limit, line;
    frame_id frame; /* 0 until a sample has been there. */
};

typedef ARRAY(struct code_line) code_lines;

struct code {
    name_id function, file;
    code_lines lines;
    bool is_hidden;
};

struct code_table {
    ARRAY(struct code) all;
    struct map positions;
    size_t bytes;
};

/* A program may make code without end. When the young table is full it becomes the old one, and a
 * new round begins, in which the probes send again what they still use. */
struct codes {
    struct code_table young, old;
    uint32_t round;
};

/* `copy` is a struct chain_code with its parts, and is not trusted. */
void codes_learn(struct process *process, uint64_t hash, const uint8_t *copy, size_t size);
bool codes_is_fresh(const struct codes *codes, uint64_t hash);
void codes_free(struct codes *codes);

enum code_naming { CODE_NAMED, CODE_HIDDEN, CODE_UNKNOWN };

enum code_naming codes_name(struct process *process, const struct chain_link *link,
                            frame_id *frame);
/* The frame that stands for those that could not be named, such as "[unread Python]". */
frame_id codes_unread_frame(struct process *process);
