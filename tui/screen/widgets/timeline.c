#include "tui/screen/widgets/timeline.h"

#include "core/base/numbers.h"
#include "core/base/units.h"

enum { SECOND_MS = 1000, MINUTE_MS = 60 * SECOND_MS, HOUR_MS = 60 * MINUTE_MS };
enum { STEPS_PER_AXIS = 60 };

static const int64_t windows[] = {10 * SECOND_MS, MINUTE_MS, 10 * MINUTE_MS, 2 * SECOND_MS};

static const int64_t axis_lengths[] = {
    5 * SECOND_MS,  15 * SECOND_MS, 30 * SECOND_MS, MINUTE_MS,   2 * MINUTE_MS, 5 * MINUTE_MS,
    10 * MINUTE_MS, 30 * MINUTE_MS, HOUR_MS,        3 * HOUR_MS, 6 * HOUR_MS,   24 * HOUR_MS,
};

void timeline_init(struct timeline *timeline, const struct model *model, bool is_growing) {
    *timeline = (struct timeline){.model = model,
                                  .history = &model->history,
                                  .is_growing = is_growing,
                                  .window = windows[0],
                                  .shows_all = !is_growing};
    timeline_catch_up(timeline);
    timeline_update_axis(timeline);
}

void timeline_catch_up(struct timeline *timeline) {
    const struct history *history = timeline->history;
    timeline->start = history->slices.count ? history->slices.items[0]->from : 0;
    timeline->now = history_end(history);
}

struct range timeline_total(const struct timeline *timeline) {
    return (struct range){timeline->is_reset ? timeline->reset_at : -RANGE_END, timeline->now};
}

struct range timeline_range(const struct timeline *timeline) {
    if (timeline->has_cursor)
        return (struct range){MIN(timeline->anchor.from, timeline->cursor.from),
                              MAX(timeline->anchor.to, timeline->cursor.to)};
    struct range range = timeline_total(timeline);
    if (!timeline->shows_all && timeline->now - timeline->window > timeline->start)
        range.from = MAX(range.from, timeline->now - timeline->window);
    return range;
}

static int64_t next_axis_length(int64_t length) {
    for (size_t i = 0; i < COUNT_OF(axis_lengths); i++)
        if (axis_lengths[i] > length)
            return axis_lengths[i];
    return length + 1;
}

/* Never longer than the history, so that the charts fill their width. */
static int64_t axis_length(const struct timeline *timeline) {
    int64_t all = MAX(timeline->now - timeline->start, 1);
    if (timeline->zoom)
        return MIN(timeline->zoom, all);
    int64_t length = timeline->shows_all ? all : MIN(all, MAX(timeline->window, MINUTE_MS));
    if (timeline->has_cursor)
        length = MAX(length, timeline->now - timeline_range(timeline).from);
    return timeline->is_growing ? MIN(next_axis_length(length - 1), all) : length;
}

void timeline_update_axis(struct timeline *timeline) {
    int64_t length = axis_length(timeline), end = timeline->now;
    if (timeline->has_cursor && timeline->zoom) {
        struct range cursor = timeline->cursor;
        end = CLAMP(timeline->axis.to, cursor.to, cursor.from + length);
        end = MIN(MAX(end, timeline->start + length), timeline->now);
    }
    timeline->axis = (struct range){end - length, end};
}

static void add_length(struct buffer *text, int64_t milliseconds) {
    int64_t hundredths = (milliseconds + 5) / 10;
    if (milliseconds < MINUTE_MS)
        buffer_format(text, "%.3gs", (double)hundredths / 100);
    else if (milliseconds % MINUTE_MS == 0 && milliseconds < HOUR_MS)
        buffer_format(text, "%dm", (int)(milliseconds / MINUTE_MS));
    else
        buffer_add_text(text, units_duration(milliseconds).text);
}

void timeline_name_time(const struct timeline *timeline, int64_t time, struct range within,
                        struct buffer *text) {
    if (timeline_has_clock(timeline)) {
        bool needs_seconds = within.to - within.from < HOUR_MS;
        buffer_add_text(text, clock_time_of_day(model_clock_time(timeline->model, time),
                                                needs_seconds ? CLOCK_SECONDS : CLOCK_MINUTES)
                                  .text);
    } else if (!timeline->is_growing) {
        add_length(text, MAX(time, 0));
    } else if (time >= timeline->now) {
        buffer_add_text(text, "now");
    } else {
        buffer_add_text(text, "-");
        add_length(text, timeline->now - time);
    }
}

void timeline_name_range(const struct timeline *timeline, struct range range, struct buffer *text) {
    enum { JITTER_MS = 50 };
    int64_t length = range.to - range.from;
    /* Whole seconds would not show the cursor's quarter-second steps. */
    if (timeline_has_clock(timeline) && length < 2 * SECOND_MS &&
        magnitude(length - SECOND_MS) > JITTER_MS) {
        int64_t from = model_clock_time(timeline->model, range.from);
        buffer_format(text, "%s for ", clock_time_of_day(from, CLOCK_HUNDREDTHS).text);
        add_length(text, length);
        return;
    }
    timeline_name_time(timeline, range.from, range, text);
    buffer_add_text(text, " to ");
    timeline_name_time(timeline, range.to, range, text);
}

void timeline_name_axis_end(const struct timeline *timeline, struct buffer *text) {
    int64_t length = timeline->axis.to - timeline->axis.from;
    bool is_now =
        timeline->is_growing && !timeline_is_held(timeline) && !timeline->model->end_reason;
    buffer_add_text(text, is_now ? "now" : "+");
    if (!is_now)
        add_length(text,
                   length < SECOND_MS ? length : (length + SECOND_MS / 2) / SECOND_MS * SECOND_MS);
}

void timeline_describe(const struct timeline *timeline, struct buffer *text) {
    struct range range = timeline_range(timeline);
    int64_t length = range.to - MAX(range.from, timeline->start);
    if (timeline->has_cursor) {
        timeline_name_range(timeline, range, text);
    } else if (timeline->is_reset && range.from == timeline->reset_at) {
        buffer_format(text, "%s since reset", units_duration(length).text);
    } else if (timeline->shows_all) {
        buffer_format(text, "all %s", units_duration(length).text);
    } else {
        buffer_add_text(text, "last ");
        add_length(text, timeline->window);
    }
}

/* One step of the cursor from `edge`, in whole slices; false at the end of history. */
static bool step_from(const struct timeline *timeline, int64_t edge, int direction,
                      struct range *step) {
    const struct history *history = timeline->history;
    int64_t length = (timeline->axis.to - timeline->axis.from) / STEPS_PER_AXIS;
    struct span span = history_span(history, direction < 0 ? (struct range){edge - length, edge}
                                                           : (struct range){edge, edge + length});
    if (span.first == span.last && direction < 0 && span.first)
        span.first--;
    else if (span.first == span.last && direction > 0 && span.last < history->slices.count)
        span.last++;
    if (span.first == span.last)
        return false;
    *step = (struct range){history->slices.items[span.first]->from,
                           history->slices.items[span.last - 1]->to};
    return step->to > step->from;
}

static void place_cursor(struct timeline *timeline, struct range cursor, bool extends) {
    timeline->cursor = cursor;
    if (!extends || !timeline->has_cursor)
        timeline->anchor = cursor;
    timeline->has_cursor = true;
    timeline->now = MAX(timeline->now, cursor.to);
}

void timeline_step(struct timeline *timeline, int direction, bool extends) {
    struct range cursor;
    if (!timeline->has_cursor) {
        bool starts_first = direction > 0 && !timeline->is_growing;
        if (step_from(timeline, starts_first ? timeline->start : timeline->now,
                      starts_first ? 1 : -1, &cursor))
            place_cursor(timeline, cursor, false);
    } else if (step_from(timeline, direction < 0 ? timeline->cursor.from : timeline->cursor.to,
                         direction, &cursor)) {
        place_cursor(timeline, cursor, extends || timeline->is_extending);
    }
}

void timeline_select(struct timeline *timeline, struct range range, bool extends) {
    range.to = MIN(range.to, timeline->now);
    struct range cursor = history_snap(timeline->history, range);
    bool is_found = cursor.to > cursor.from;
    if (!is_found) {
        int direction = cursor.to > range.from || cursor.to >= timeline->now ? -1 : 1;
        is_found = step_from(timeline, MAX(cursor.to, timeline->start), direction, &cursor) ||
                   step_from(timeline, timeline->start, 1, &cursor);
    }
    if (is_found)
        place_cursor(timeline, cursor, extends);
}

void timeline_zoom(struct timeline *timeline, int direction) {
    int64_t length = timeline->axis.to - timeline->axis.from, all = timeline->now - timeline->start;
    if (direction < 0 && length < all)
        length =
            timeline->is_growing ? next_axis_length(length) : MIN(next_axis_length(length), all);
    for (size_t i = COUNT_OF(axis_lengths); direction > 0 && i--;)
        if (axis_lengths[i] < length) {
            length = axis_lengths[i];
            break;
        }
    timeline->zoom = length;
    timeline->axis.to = (timeline->cursor.from + timeline->cursor.to + length) / 2;
}

void timeline_next_window(struct timeline *timeline) {
    size_t next = 0;
    for (size_t i = 0; i < COUNT_OF(windows); i++)
        if (windows[i] == timeline->window)
            next = (i + !timeline->shows_all) % COUNT_OF(windows);
    timeline->window = windows[next];
    timeline->shows_all = false;
}

void timeline_drop_cursor(struct timeline *timeline) {
    timeline->has_cursor = timeline->is_extending = false;
}
