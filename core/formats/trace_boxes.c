#include "core/formats/trace_boxes.h"

#include "core/base/json_stream.h"
#include "core/base/numbers.h"

void trace_open_event(struct buffer *out, const char *phase, const char *name,
                      struct trace_track track) {
    json_stream_open_object(out, NULL);
    json_stream_text(out, "ph", phase);
    json_stream_text(out, "name", name);
    json_stream_integer(out, "pid", track.pid);
    json_stream_integer(out, "tid", track.tid);
}

void trace_open_box(struct buffer *out, const char *category, const char *name,
                    struct trace_track track, struct trace_extent extent) {
    trace_open_event(out, "X", name, track);
    json_stream_text(out, "cat", category);
    json_stream_integer(out, "ts", extent.from);
    json_stream_integer(out, "dur", extent.to - extent.from - 1);
}

void trace_flame_end_path(struct trace_flame *flame, double width_us) {
    const struct trace_path *last = flame->paths.count ? &array_last(&flame->paths) : NULL;
    size_t first = last ? last->first + last->depth : 0;
    array_push(&flame->paths, (struct trace_path){first, flame->functions.count - first, width_us});
}

static size_t shared_levels(const struct trace_flame *flame, const struct trace_path *a,
                            const struct trace_path *b) {
    const function_id *functions = flame->functions.items;
    size_t level = 0;
    while (level < MIN(a->depth, b->depth) &&
           functions[a->first + level] == functions[b->first + level])
        level++;
    return level;
}

static int compare_paths(const void *left, const void *right, void *context) {
    const struct trace_flame *flame = context;
    const struct trace_path *a = left, *b = right;
    size_t level = shared_levels(flame, a, b);
    if (level == a->depth || level == b->depth)
        return ORDER(b->depth, a->depth);
    return ORDER(flame->functions.items[a->first + level],
                 flame->functions.items[b->first + level]);
}

void trace_flame_write(struct trace_flame *flame, struct trace_track track,
                       struct trace_extent extent, int64_t least_width_us, size_t max_bytes,
                       struct buffer *out) {
    struct trace_path *paths = flame->paths.items;
    size_t count = flame->paths.count;
    double total = 0;
    if (count)
        qsort_r(paths, count, sizeof *paths, compare_paths, flame);
    for (size_t i = 0; i < count; i++) {
        paths[i].shared = i ? shared_levels(flame, &paths[i - 1], &paths[i]) : 0;
        total += paths[i].width_us;
    }
    /* Edges are worked out once, so that no rounding puts a box outside its parent. */
    int64_t *edges = memory_zeroed(count + 1, sizeof *edges);
    double scale = MIN((double)(extent.to - extent.from) / total, 1), sum = 0;
    edges[0] = extent.from;
    for (size_t i = 0; i < count; i++) {
        sum += paths[i].width_us;
        edges[i + 1] = extent.from + CLAMP(rounded(sum * scale), 0, extent.to - extent.from);
    }
    for (size_t i = 0; i < count; i++)
        for (size_t level = paths[i].shared; level < paths[i].depth && out->count < max_bytes;
             level++) {
            size_t end = i + 1;
            while (end < count && paths[end].shared > level)
                end++;
            if (edges[end] - edges[i] < MAX(least_width_us, 2))
                break;
            trace_open_box(out, "sample",
                           names_text(flame->names, flame->functions.items[paths[i].first + level]),
                           track, (struct trace_extent){edges[i], edges[end]});
            json_stream_close_object(out);
        }
    free(edges);
    flame->paths.count = flame->functions.count = 0;
}

void trace_flame_free(struct trace_flame *flame) {
    array_free(&flame->functions);
    array_free(&flame->paths);
}
