/* The process that reads debug information for the collector. Being apart, it can take its time,
 * crash on a broken file, and give all its memory back, without a sample being lost. */
#pragma once

#include <stdint.h>

/* The collector's own program, run with this argument and a socket as standard input. */
#define DEBUG_WORKER_FLAG "--symbols"

struct debug_question {
    uint64_t address, function_start;
    uint32_t binary, frame;
    int32_t fd, debug_fd; /* The collector's, reached through /proc. */
    uint64_t wants_name_only;
};

/* Answers come in order. Each is this, and then for each line: its number in four bytes, the
 * function and the file as strings. An empty function is one that is not known better here. */
struct debug_answer {
    uint32_t size, line_count;
};

int debug_worker_main(const char *collector_pid);
