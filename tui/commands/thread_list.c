/* proftop threads. */
#include "core/analysis/threads.h"
#include "core/base/numbers.h"
#include "core/formats/text.h"
#include "tui/commands/capture.h"
#include "tui/commands/commands.h"
#include "tui/commands/say.h"

#include <inttypes.h>

struct listing {
    const struct model *model;
    thread_rows rows;
    struct range range; /* The rows have their states at its end, and their counters over it. */
    bool hides_inlined;
};

static void list_living(struct listing *listing, const struct sample_filter *filter, int64_t time) {
    const struct model *model = listing->model;
    struct range range = {-RANGE_END, time};
    thread_rows *rows = &listing->rows;
    threads_in_range(model, range, filter, rows);
    listing->range = history_snap(&model->history, range);
    size_t kept = 0;
    array_each (row, rows)
        if (row->state != STATE_ENDED)
            rows->items[kept++] = *row;
    rows->count = kept;
}

static void add_text(const char *key, const char *text, struct buffer *out) {
    buffer_format(out, ",\"%s\":", key);
    if (text)
        buffer_add_json(out, text);
    else
        buffer_add_text(out, "null");
}

static void add_stack(const struct listing *listing, const char *key, stack_id stack,
                      struct buffer *out) {
    stack_lines lines = {0};
    resolver_list_lines(listing->model, stack, listing->hides_inlined, &lines);
    buffer_format(out, ",\"%s\":[", key);
    array_each (line, &lines) {
        name_id function = (*line)->function;
        buffer_add_text(out, line == lines.items ? "" : ",");
        buffer_add_json(out, function ? model_text(listing->model, function) : FRAME_NAME_UNKNOWN);
    }
    buffer_add_text(out, "]");
    array_free(&lines);
}

static void add_thread(const struct listing *listing, const struct thread_row *row,
                       struct buffer *out) {
    const struct model *model = listing->model;
    buffer_format(out, "{\"pid\":%d,\"tid\":%d", row->task.pid, row->task.tid);
    add_text("name", model_text(model, row->task.thread), out);
    add_text("process", model_text(model, row->task.process), out);
    add_text("state", thread_state_name(row->state), out);
    buffer_format(out, ",\"state_ms\":%" PRId64, MAX(listing->range.to - row->since, 0));
    buffer_format(out, row->blocked_by ? ",\"blocked_by\":%d" : ",\"blocked_by\":null",
                  row->blocked_by);
    add_text("lock", row->lock ? model_text(model, row->lock) : NULL, out);
    buffer_format(out,
                  ",\"range_ms\":%" PRId64 ",\"cpu_ns\":%" PRId64 ",\"runnable_ns\":%" PRId64
                  ",\"switches\":%" PRId64 ",\"faults\":%" PRId64,
                  listing->range.to - listing->range.from, row->cpu_ns, row->runnable_ns,
                  row->switches, row->faults);
    add_stack(listing, "stack", row->stack, out);
    add_stack(listing, "created_by", row->created_by, out);
    buffer_add_text(out, "}");
}

static void write_json(const struct listing *listing, struct buffer *out) {
    buffer_add_text(out, "[");
    array_each (row, &listing->rows) {
        buffer_add_text(out, row == listing->rows.items ? "" : ",\n ");
        add_thread(listing, row, out);
    }
    buffer_add_text(out, "]\n");
}

static int print(const struct capture *capture) {
    const struct model *model = capture->source.model;
    if (!model_has_timeline(model)) {
        say("this file has a profile but no thread states; use proftop report");
        return EXIT_FAILURE;
    }
    struct listing listing = {model, .hides_inlined = capture->options->hides_inlined};
    struct sample_filter filter = cli_query_filter(&capture->cli_query);
    struct buffer text = {0}, deadlock = {0};
    list_living(&listing, &filter, source_last_time_alive(&capture->source));
    threads_find_deadlock(model, &listing.rows, listing.range.to, &deadlock);
    if (capture->options->as_json) {
        if (deadlock.count)
            say("deadlock: %s", deadlock.items);
        write_json(&listing, &text);
    } else {
        if (deadlock.count)
            buffer_format(&text, "deadlock: %s\n\n", deadlock.items);
        text_write_threads(model, &listing.rows, listing.range.to, listing.hides_inlined, &text);
    }
    array_free(&deadlock);
    array_free(&listing.rows);
    return say_result(&text);
}

int thread_list_run(const struct options *options) {
    struct capture capture;
    struct error error;
    int status = capture_begin(&capture, options, true, &error) && capture_finish(&capture, &error)
                     ? print(&capture)
                     : say_error(&error, EXIT_FAILURE);
    capture_end(&capture);
    return status;
}
