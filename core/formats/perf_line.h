/* The lines that `perf script` prints. A sample is a header, in which every field is optional:
 *     COMM  PID/TID  [CPU]  MISC  TIME:  PERIOD  EVENT:  TRACE  FRAME
 * With a call graph the frames follow instead, one a line and the leaf first:
 *     ADDRESS  SYMBOL+0xOFFSET  (FILE)
 * Where fields could be mistaken for each other, the widths that perf pads them to decide. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PERF_SCRIPT_WITHOUT_STACKS                                                            \
    "perf script output without functions; run perf script again without -F, or with ip,sym " \
    "among its fields"

/* Part of a line. */
struct perf_text {
    const char *start;
    size_t size;
};

struct perf_frame {
    uint64_t address;
    struct perf_text symbol, file; /* Empty where unknown. */
    bool has_symbol_field, has_file_field, is_inlined;
};

struct perf_header {
    struct perf_text comm, event;
    int32_t pid, tid, cpu; /* A lone id is the tid. The CPU is -1 where unknown. */
    int64_t time, period;  /* The time is in nanoseconds. */
    bool has_id, has_time, has_period, has_frame;
    struct perf_frame frame;
};

/* What `-F +srcline` prints below a frame. */
struct perf_source {
    struct perf_text file;
    uint32_t line;
    bool is_inlined;
};

/* Any line parses, at worst as a command alone. Without `expects_id`, a number that follows the
 * command is part of it, as in "worker 2". */
void perf_header_parse(const char *line, bool expects_id, struct perf_header *header);
bool perf_frame_parse(const char *line, struct perf_frame *frame);
bool perf_source_parse(const char *line, struct perf_source *source);
/* Whether the line is a frame of a call graph, padded just as perf does it. */
bool perf_line_is_exact_frame(const char *line);
/* Takes off modifiers such as ":uppp". What still has a colon then is a tracepoint. */
struct perf_text perf_event_base(struct perf_text event);
bool perf_event_is_tracepoint(struct perf_text event);
