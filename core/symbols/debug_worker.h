/* The process that reads debug information for the collector. As a separate process it can take its
 * time, crash on a broken file, and give all its memory back, without a sample being lost. */
#pragma once

#include <stdint.h>

/* The collector's own program, run with this argument and a socket as standard input. */
#define DEBUG_WORKER_FLAG "--symbols"

struct debug_request {
    uint64_t address, function_start;
    uint32_t binary, frame;
    int32_t fd, debug_fd; /* The collector's, reached through /proc. */
    uint32_t wants_name_only, is_debug_file_verified;
};

/* Replies come in order. Each is its whole size as a uint32_t, and then for each source line: its
 * number as a uint32_t, the function and the file as strings. An empty function keeps its name. */

int debug_worker_main(const char *collector_pid);
