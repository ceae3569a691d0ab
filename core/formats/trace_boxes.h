/* The events of a Trace Event file: boxes on tracks, and stacks laid out as a flame graph. */
#pragma once

#include "core/analysis/resolver.h"
#include "core/base/buffer.h"

struct trace_track {
    int64_t pid, tid;
};

/* Microseconds since the model's start. */
struct trace_extent {
    int64_t from, to;
};

/* Opens an event, for the caller to add to and close. */
void trace_open_event(struct buffer *out, const char *phase, const char *name,
                      struct trace_track track);
/* The same for a box. It ends a microsecond early, since speedscope cannot tell an end from a start
 * at one time where both have one name. */
void trace_open_box(struct buffer *out, const char *category, const char *name,
                    struct trace_track track, struct trace_extent extent);

struct trace_path {
    size_t first, depth; /* In the flame's `functions`. */
    double width_us;
    size_t shared; /* How many levels it has in common with the path before it. */
};

struct trace_flame {
    const struct names *names;
    ARRAY(function_id) functions;
    ARRAY(struct trace_path) paths;
};

/* Ends a path, which is all that was pushed on `functions` since the last one. */
void trace_flame_end_path(struct trace_flame *flame, double width_us);
/* Writes the paths from the start of the extent, in the order of their functions, and empties the
 * flame. Paths that would not fit are scaled down. Stops once `out` has `max_bytes`. */
void trace_flame_write(struct trace_flame *flame, struct trace_track track,
                       struct trace_extent extent, int64_t least_width_us, size_t max_bytes,
                       struct buffer *out);
void trace_flame_free(struct trace_flame *flame);
