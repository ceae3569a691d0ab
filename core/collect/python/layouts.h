/* Where CPython keeps things: offsets in bytes, for 64-bit release builds that have a GIL. */
#pragma once

#include <stdint.h>

/* The same in every version that we know. */
enum {
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_SIZE = 16, /* Of a str, a bytes, or a code object's bytecode. */
    PYTHON_TYPE_BASIC_SIZE = 32,
    PYTHON_BYTES_DATA = 32,
    PYTHON_STR_STATE = 32,
    PYTHON_STR_IS_ASCII = 0x40, /* In the first byte of the state, as is the width. */
    PYTHON_STR_WIDTH_SHIFT = 2,
    PYTHON_THREAD_NEXT = 8,
    PYTHON_THREAD_INTERPRETER = 16,
    PYTHON_FRAME_INSTRUCTION = 56,
    PYTHON_CODE_FILE = 112,
    PYTHON_CODE_QUALIFIED_NAME = 128,
    PYTHON_CODE_LINE_TABLE = 136,
};

struct python_layout {
    uint8_t minor;
    struct {
        uint16_t thread_key; /* Two ints: whether it is set, and a pthread key. */
        uint16_t interpreters;
        uint16_t gil; /* The structure itself. From 3.12 it is 0, and each interpreter has one. */
    } runtime;
    struct {
        uint16_t next, threads, modules;
        uint16_t gil; /* A pointer to the structure. */
    } interpreter;
    struct {
        uint16_t id, native_id; /* Its pthread_t, and its tid in its own pid namespace. */
        uint16_t frame;         /* Up to 3.12 it leads to a _PyCFrame; then to the frame itself. */
        uint16_t chunk;         /* Of the stack of frames. The top of that stack follows. */
    } thread;
    struct {
        uint8_t size, frame, previous; /* From 3.13 there is none, and the size is 0. */
    } cframe;
    struct {
        uint8_t size, code, previous, owner;
        uint8_t is_entry; /* Only 3.11 has it. Later, a frame of its own marks an entry from C. */
    } frame;
    struct {
        uint8_t first_line, version, first_traceable, bytecode;
    } code;
    struct {
        uint8_t ascii, compact; /* Where the text starts. */
    } str;
};

/* For Python 3.MINOR; NULL for one that we do not know. */
const struct python_layout *python_layout_of(unsigned minor);
