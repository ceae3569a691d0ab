#include "tui/source/capture_window.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"

/* The collector rounds tick times to milliseconds. */
enum { SLACK_MS = 2 };

/* A tick that comes this long after a request was not on its way before it. */
#define FRESH_TICK_DELAY (200 * MILLISECOND)

static void await_sync(struct capture_window *window, struct source *source,
                       enum capture_window_phase phase) {
    window->phase = phase;
    window->ticket = source_ask_sync(source);
    window->asked_at = clock_now();
    window->deadline = window->asked_at + CONNECTION_TIMEOUT_SECONDS * SECOND;
}

static void begin(struct capture_window *window, int64_t from, int64_t began_at) {
    window->phase = WINDOW_OPEN;
    window->range.from = from;
    window->deadline = window->length_ms ? began_at + window->length_ms * MILLISECOND : INT64_MAX;
}

void capture_window_open(struct capture_window *window, struct source *source, int64_t length_ms) {
    *window = (struct capture_window){.range = RANGE_ALL, .length_ms = length_ms};
    await_sync(window, source, WINDOW_OPENING);
}

void capture_window_open_at_start(struct capture_window *window, int64_t length_ms) {
    *window = (struct capture_window){.range = RANGE_ALL, .length_ms = length_ms};
    begin(window, -RANGE_END, clock_now());
}

void capture_window_close(struct capture_window *window, struct source *source) {
    if (window->phase == WINDOW_OPENING)
        window->range.from = history_end(&source->model->history);
    if (window->phase < WINDOW_CLOSING)
        await_sync(window, source, WINDOW_CLOSING);
}

bool capture_window_admits(const struct capture_window *window, const struct slice *slice) {
    return !window->length_ms ||
           slice->from < MAX(window->range.from, 0) + MAX(window->length_ms - SLACK_MS, 1);
}

/* More ticks may have come while we waited for the answer. */
static int64_t find_end(const struct capture_window *window, const struct history *history) {
    size_t count = history->slices.count;
    while (count && !capture_window_admits(window, history->slices.items[count - 1]))
        count--;
    return count && count < history->slices.count ? history->slices.items[count - 1]->to
                                                  : RANGE_END;
}

static bool is_answered(const struct capture_window *window, const struct source *source) {
    return source_is_synced(source, window->ticket) || source_is_silent(source) ||
           clock_now() >= window->deadline;
}

void capture_window_advance(struct capture_window *window, struct source *source) {
    const struct history *history = &source->model->history;
    /* The answer may wait seconds for debug information. Opening needs only the tick, not that. */
    if (window->phase == WINDOW_OPENING &&
        (is_answered(window, source) || source->ticked_at - window->asked_at > FRESH_TICK_DELAY))
        begin(window, history_end(history), source->ticked_at);
    if (window->phase == WINDOW_OPEN &&
        (!source_is_running(source) || clock_now() >= window->deadline))
        capture_window_close(window, source);
    if (window->phase == WINDOW_CLOSING && is_answered(window, source)) {
        window->phase = WINDOW_CLOSED;
        window->range.to = find_end(window, history);
    }
}
