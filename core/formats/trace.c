/* A timeline as Trace Event JSON, for Perfetto and speedscope. Turns and spans have their true
 * times. Samples have none within their turn or slice, so each of those holds a flame graph. */
#include "core/analysis/turn_reader.h"
#include "core/analysis/turn_summary.h"
#include "core/base/clock.h"
#include "core/base/json_stream.h"
#include "core/base/numbers.h"
#include "core/formats/save.h"
#include "core/formats/trace_boxes.h"

#include <math.h>
#include <stdio.h>

enum {
    /* For the turns, and again for the samples. Browsers open twice this in a few seconds. */
    PART_BYTES = 16 << 20,
    MAX_TURNS = 20000,
    MAX_TRACKS = 10000,
    /* Above any pid or tid that Linux gives out. */
    FIRST_MADE_UP_ID = 1 << 23,
};

/* Times in a file may be anything. This is a century. */
#define MAX_MICROSECONDS (INT64_C(100) * 365 * DAY_MS * 1000)

/* What a thread's track holds. Spans may cross the ends of turns, so they have their own. */
enum track_kind { HOLDS_TURNS, HOLDS_SPANS, HOLDS_SAMPLES };

struct named_track {
    struct trace_track ids;
    struct task task;
    enum track_kind kind;
};

struct trace {
    struct selection *selection;
    const struct model *model;
    struct buffer *out;
    size_t max_bytes;
    struct names functions;
    struct resolver resolver;
    struct trace_flame flame;
    ARRAY(struct named_track) tracks;
    struct map track_positions, used_tids;
    /* What it took to stay within the size: */
    size_t turns_left_out;
    int64_t cell_ms, least_width_us;
};

static int64_t microseconds(int64_t milliseconds) {
    return CLAMP(milliseconds, 0, MAX_MICROSECONDS / 1000) * 1000;
}

/* A thread's first track has its tid. Past the limit, a track has the tid 0, and is left out. */
static struct trace_track track_of(struct trace *trace, struct task task, enum track_kind kind) {
    int64_t identity[] = {task.pid, task.tid, task.tid ? 0 : task.thread, kind};
    uint64_t key = map_hash(identity, sizeof identity);
    if (!map_get(&trace->track_positions, key) && trace->tracks.count == MAX_TRACKS)
        return (struct trace_track){0};
    struct named_track *track =
        map_item(&trace->track_positions, &trace->tracks, key, (struct named_track){.kind = kind});
    track->task = task;
    if (!track->ids.tid) {
        uint64_t thread = map_pair((uint32_t)task.pid, (uint32_t)task.tid);
        bool is_free =
            task.tid > 0 && task.tid < FIRST_MADE_UP_ID && !map_get(&trace->used_tids, thread);
        track->ids = (struct trace_track){
            task.pid ?: FIRST_MADE_UP_ID,
            is_free ? task.tid : FIRST_MADE_UP_ID + (int64_t)trace->tracks.count};
        map_set(&trace->used_tids, thread, 1);
    }
    return track->ids;
}

static void forget_tracks_from(struct trace *trace, size_t count) {
    ARRAY(struct named_track) kept = {0};
    array_append(&kept, trace->tracks.items, count);
    trace->tracks.count = 0;
    map_clear(&trace->track_positions);
    map_clear(&trace->used_tids);
    array_each (track, &kept)
        track_of(trace, track->task, track->kind);
    array_free(&kept);
}

/* A wait gets one more frame, which says what it was for. */
static void add_path(struct trace *trace, const struct tally_row *row, double width_us) {
    struct trace_flame *flame = &trace->flame;
    function_id group = selection_group(trace->selection, row);
    if (group)
        array_push(&flame->functions,
                   names_intern(&trace->functions, selection_name(trace->selection, group)));
    struct resolved_stack stack = resolver_resolve(&trace->resolver, row->stack, &trace->functions);
    array_append(&flame->functions, trace->resolver.functions.items + stack.offset, stack.depth);
    struct error activity = turn_activity(trace->model, row->tags);
    if (*activity.message && strcmp(activity.message, thread_state_name(STATE_RUNNING)) != 0) {
        error_set(&activity, "[%s]", activity.message);
        array_push(&flame->functions, names_intern(&trace->functions, activity.message));
    }
    trace_flame_end_path(flame, width_us);
}

static struct trace_extent extent_of(const struct turn *turn) {
    int64_t from = CLAMP(turn->start_us, 0, MAX_MICROSECONDS);
    return (struct trace_extent){from,
                                 from + CLAMP(turn->length_ns / MICROSECOND, 0, MAX_MICROSECONDS)};
}

static bool is_on_same_track(const struct turn *a, const struct turn *b) {
    return a->task.pid == b->task.pid && a->task.tid == b->task.tid &&
           !((a->flags ^ b->flags) & TURN_IS_SPAN);
}

/* By track, and then each before those inside it. */
static int compare_turns(const void *left, const void *right) {
    const struct turn *a = left, *b = right;
    return ORDER(a->task.pid, b->task.pid) ?: ORDER(a->task.tid, b->task.tid) ?: ORDER(a->flags & TURN_IS_SPAN, b->flags & TURN_IS_SPAN) ?: ORDER(a->start_us, b->start_us) ?: ORDER(b->length_ns, a->length_ns);
}

static void write_turn(struct trace *trace, const struct turn *turn, struct trace_extent extent,
                       bool has_inner) {
    const struct model *model = trace->model;
    struct buffer *out = trace->out;
    bool is_span = turn->flags & TURN_IS_SPAN;
    struct trace_track track = track_of(trace, turn->task, is_span ? HOLDS_SPANS : HOLDS_TURNS);
    struct error status = turn_status(turn);
    if (!track.tid || extent.to - extent.from < 2) {
        trace->turns_left_out++;
        return;
    }
    trace_open_box(out, is_span ? "span" : "turn", is_span ? turn_span_name(model, turn) : "turn",
                   track, extent);
    json_stream_open_object(out, "args");
    json_stream_fraction(out, "cpu_ms", round((double)turn->cpu_ns / MICROSECOND) / 1000);
    if (*status.message)
        json_stream_text(out, "status", status.message);
    json_stream_close_object(out);
    json_stream_close_object(out);
    for (size_t i = 0; i < turn->sample_count && !has_inner; i++) {
        const struct turn_sample *sample = &turn->samples[i];
        struct tally_row row = {turn->task, sample->stack, sample->tags};
        if (sample->value_ns > 0 && selection_admits(trace->selection, &row))
            add_path(trace, &row, (double)sample->value_ns / MICROSECOND);
    }
    trace_flame_write(&trace->flame, track, extent, 0, trace->max_bytes, out);
}

/* The turns are in the order of compare_turns. */
static void write_sorted_turns(struct trace *trace, const turn_list *turns) {
    ARRAY(int64_t) open_ends = {0};
    array_each (turn, turns) {
        struct trace_extent extent = extent_of(turn);
        const struct turn *next = turn + 1 < turns->items + turns->count ? turn + 1 : NULL;
        if (turn > turns->items && !is_on_same_track(turn, turn - 1))
            open_ends.count = 0;
        while (open_ends.count && array_last(&open_ends) <= extent.from)
            open_ends.count--;
        /* Viewers need boxes to nest, and rounding or an estimate can make two overlap. */
        bool meets_next = next && is_on_same_track(turn, next) && extent_of(next).from < extent.to;
        bool has_inner =
            meets_next && (next->flags & TURN_NESTED) && extent_of(next).to <= extent.to + 1;
        if (meets_next && !has_inner)
            extent.to = extent_of(next).from;
        if (open_ends.count)
            extent.to = MIN(extent.to, array_last(&open_ends));
        array_push(&open_ends, extent.to);
        if (trace->out->count < trace->max_bytes)
            write_turn(trace, turn, extent, has_inner);
    }
    array_free(&open_ends);
}

/* Lists the slowest first, and returns how many there were in all. */
static size_t list_turns(const struct trace *trace, turn_list *turns) {
    const struct query *query = &trace->selection->query;
    struct span span = history_span(&trace->model->history, query->dataset.range);
    struct batch batch = {0};
    size_t total = 0;
    for (size_t i = span.first; i < span.last; i++) {
        slice_unpack(trace->model->history.slices.items[i], SLICE_TURNS, &batch);
        array_each (turn, &batch.turns)
            if ((i + 1 == span.last || !(turn->flags & TURN_RUNNING)) &&
                turn_is_admitted(trace->model, &query->filter, turn)) {
                array_push(turns, *turn);
                total++;
            }
        if (turns->count > 2 * (size_t)MAX_TURNS || i + 1 == span.last) {
            turns_keep_slowest(turns, MAX_TURNS);
            turns->count = MIN(turns->count, MAX_TURNS);
        }
    }
    batch_free(&batch);
    return total;
}

/* Halves the list until it fits. */
static void write_turns(struct trace *trace) {
    turn_list turns = {0};
    size_t total = list_turns(trace, &turns), start = trace->out->count;
    trace->max_bytes = start + PART_BYTES;
    for (;; turns.count /= 2) {
        trace->turns_left_out = total - turns.count;
        array_sort(&turns, compare_turns);
        write_sorted_turns(trace, &turns);
        if (trace->out->count < trace->max_bytes)
            break;
        trace->out->count = start;
        forget_tracks_from(trace, 0);
        turns_keep_slowest(&turns, MAX_TURNS);
    }
    array_free(&turns);
}

static int compare_tasks(const void *left, const void *right) {
    const struct tally_row *a = left, *b = right;
    return task_compare(&a->task, &b->task);
}

/* A state such as the heap has no place in time, nor have the samples of most other tools' files.
 */
static bool has_times(const struct trace *trace) {
    return model_has_timeline(trace->model) &&
           !measure_is_state(dataset_measure(&trace->selection->query.dataset));
}

static bool is_same_thread(const struct task *a, const struct task *b) {
    return a->pid == b->pid && a->tid == b->tid && (a->tid || a->thread == b->thread);
}

/* One box for each thread that has samples in the range, with those samples inside it. */
static void write_cell(struct trace *trace, struct tally *tally, struct range range) {
    struct selection *selection = trace->selection;
    const struct query *query = &selection->query;
    int64_t unit_ns = units_nanoseconds(selection_unit(selection));
    tally_update(tally, trace->model,
                 &(struct tally_key){*dataset_measure(&query->dataset), range, query->filter,
                                     .by_task = true, .by_tags = true, query->as_change});
    array_keep(row, &tally->rows, row->value > 0 && selection_admits(selection, row));
    array_sort(&tally->rows, compare_tasks);
    range = history_snap(&trace->model->history, range);
    struct error name;
    if (has_times(trace))
        error_set(&name, "[samples of %s, not in time order]",
                  units_format((double)(range.to - range.from), "milliseconds").text);
    else
        error_set(&name, "[all samples, not a timeline]");
    double total_us = 0;
    array_each (row, &tally->rows) {
        double width_us = selection_amount(selection, row->value) *
                          (unit_ns ? (double)unit_ns / MICROSECOND : MICROSECOND);
        add_path(trace, row, width_us);
        total_us += width_us;
        if (row < &array_last(&tally->rows) && is_same_thread(&row->task, &row[1].task))
            continue;
        struct trace_track track = track_of(trace, row->task, HOLDS_SAMPLES);
        struct trace_extent extent = {microseconds(range.from), microseconds(range.to)};
        if (!has_times(trace))
            extent = (struct trace_extent){0, MIN(rounded(total_us), MAX_MICROSECONDS)};
        bool fits =
            track.tid && extent.to - extent.from > 1 && trace->out->count < trace->max_bytes;
        if (fits) {
            trace_open_box(trace->out, "slice", name.message, track, extent);
            json_stream_close_object(trace->out);
        }
        trace_flame_write(&trace->flame, track, extent, trace->least_width_us,
                          fits ? trace->max_bytes : 0, trace->out);
        total_us = 0;
    }
}

/* A cell is as many slices as make up `cell_ms`. Returns how many cells there were. */
static size_t write_cells(struct trace *trace, struct tally *tally) {
    const struct history *history = &trace->model->history;
    struct range range = trace->selection->query.dataset.range;
    struct span span = history_span(history, range);
    size_t cells = 0;
    if (!has_times(trace)) {
        write_cell(trace, tally, range);
        return 1;
    }
    for (size_t first = span.first, last; first < span.last; first = last, cells++) {
        struct slice *const *slices = history->slices.items;
        for (last = first + 1;
             last < span.last && slices[last - 1]->to - slices[first]->from < trace->cell_ms;)
            last++;
        if (trace->out->count < trace->max_bytes)
            write_cell(trace, tally, (struct range){slices[first]->from, slices[last - 1]->to});
    }
    return cells;
}

/* To fit, first the cells grow longer, and once there is only one, the narrow boxes go. */
static void write_samples(struct trace *trace) {
    struct tally tally = {0};
    size_t start = trace->out->count, track_count = trace->tracks.count;
    trace->max_bytes = start + PART_BYTES;
    for (;;) {
        size_t cells = write_cells(trace, &tally);
        if (trace->out->count < trace->max_bytes)
            break;
        trace->out->count = start;
        forget_tracks_from(trace, track_count);
        if (cells > 1)
            trace->cell_ms = MAX(4 * trace->cell_ms, 1000);
        else
            trace->least_width_us = MAX(4 * trace->least_width_us, 1000);
    }
    tally_free(&tally);
}

static void write_name(struct buffer *out, const char *what, struct trace_track track,
                       const char *name) {
    trace_open_event(out, "M", what, track);
    json_stream_open_object(out, "args");
    json_stream_text(out, "name", name);
    json_stream_close_object(out);
    json_stream_close_object(out);
}

static void write_track_names(const struct trace *trace) {
    const struct model *model = trace->model;
    const char *type = model_text(model, trace->selection->query.dataset.profile->name);
    struct map named = {0};
    array_each (track, &trace->tracks) {
        const struct task *task = &track->task;
        char id[16] = "", name[256];
        if (task->tid)
            snprintf(id, sizeof id, " %d", task->tid);
        snprintf(name, sizeof name, "%.100s%s: %.100s",
                 task->thread ? model_text(model, task->thread) : "all threads", id,
                 track->kind == HOLDS_TURNS   ? "slowest turns"
                 : track->kind == HOLDS_SPANS ? "slowest spans"
                                              : type);
        write_name(trace->out, "thread_name", track->ids, name);
        snprintf(name, sizeof name, "%.100s",
                 task->pid || !model_has_host(model)
                     ? model_text(model, task->process ?: model->host.name)
                     : "short-lived processes");
        if (*name && !map_get(&named, (uint64_t)track->ids.pid))
            write_name(trace->out, "process_name", track->ids, name);
        map_set(&named, (uint64_t)track->ids.pid, 1);
    }
    map_free(&named);
}

static void write_facts(const struct trace *trace) {
    struct buffer *out = trace->out;
    json_stream_open_object(out, "otherData");
    if (model_has_clock(trace->model))
        json_stream_text(out, "time_zero",
                         clock_time_rfc3339(model_clock_time(trace->model, 0)).text);
    json_stream_text(out, "resolution",
                     "Turns and spans have their true times, but only the slowest are kept. Inside "
                     "a turn, a span or a slice, samples are in no order of time.");
    json_stream_integer(out, "turns_left_out", (int64_t)trace->turns_left_out);
    json_stream_integer(out, "slices_merged_to_ms", trace->cell_ms);
    json_stream_integer(out, "narrowest_box_us", trace->least_width_us);
    json_stream_flag(out, "has_all_tracks", trace->tracks.count < MAX_TRACKS);
    json_stream_close_object(out);
}

static void write_trace(struct selection *selection, struct buffer *out) {
    struct trace trace = {selection, selection->query.dataset.model, out};
    names_init(&trace.functions);
    trace.flame.names = &trace.functions;
    resolver_prepare(&trace.resolver, trace.model, query_stack_form(&selection->query));
    json_stream_open_root(out);
    json_stream_open_list(out, "traceEvents");
    write_turns(&trace);
    write_samples(&trace);
    write_track_names(&trace);
    json_stream_close_list(out);
    json_stream_text(out, "displayTimeUnit", "ms");
    write_facts(&trace);
    json_stream_close_object(out);
    buffer_add_text(out, "\n");
    trace_flame_free(&trace.flame);
    resolver_free(&trace.resolver);
    names_free(&trace.functions);
    array_free(&trace.tracks);
    map_free(&trace.track_positions);
    map_free(&trace.used_tids);
}

const struct format format_trace = {"trace", ".trace", write_trace};
