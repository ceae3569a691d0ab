#include "tui/screen/drawing/header.h"

#include "core/analysis/time_range.h"
#include "core/base/clock.h"
#include "tui/screen/drawing/tabs.h"
#include "tui/screen/state/choices.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_ALERT_ROWS = 2, CHIP_WIDTH = 46, HOST_WIDTH = 24, NOTICES_WORD_WIDTH = 70 };

/* Chips flow over as many rows as they need, since a filter must never be out of sight. */
static int flow_chips(const struct viewer *viewer, struct rect area, bool draws) {
    struct buffer text = {0};
    struct pen pen = {0};
    int rows = 0;
    array_each (choice, &viewer->choices) {
        text.count = 0;
        choices_describe(viewer, choice, &text);
        if (!text.count)
            continue;
        int width = MIN(pen_measure(text.items), CHIP_WIDTH) + 2;
        if (width + 1 > pen_room(&pen))
            pen = pen_at(area, rows++);
        struct pen chip = {pen.x + 1, pen.y, MIN(pen.x + width, pen.end)};
        pen.x += width + 1;
        if (!draws)
            continue;
        pen_text(&chip, STYLE_CHIP, " ");
        pen_text(&chip, STYLE_CHIP, text.items);
        chip.end = MIN(chip.end + 1, pen.end);
        pen_text(&chip, STYLE_CHIP, " ");
    }
    if (draws)
        pen_right(&pen, STYLE_FAINT, " Esc takes off ");
    array_free(&text);
    return rows;
}

static int flow_alert(struct rect *area, bool draws, enum style style, struct buffer *text) {
    struct rect rows = rect_take_top(
        area, MIN(pen_count_rows(buffer_text(text), area->width - 1), MAX_ALERT_ROWS));
    for (int row = 0; row < rows.height && draws && style == STYLE_BADGE_ALERT; row++) {
        struct pen pen = pen_at(rows, row);
        pen_repeat(&pen, style, ' ', rows.width);
    }
    rect_take_left(&rows, 1);
    if (draws)
        pen_wrap(rows, style, text->items);
    array_free(text);
    return rows.height;
}

static const char *ending_of(const struct viewer *viewer) {
    const struct source *source = viewer->source;
    if (source->state == SOURCE_LIVE)
        return "";
    return source->state == SOURCE_ENDED && *source->ending.message
               ? source->ending.message
               : model_text(viewer->model, viewer->model->end_reason);
}

static int flow_alerts(const struct viewer *viewer, struct rect area, bool draws) {
    const struct model *model = viewer->model;
    struct buffer text = {0};
    if (viewer->deadlock.count)
        buffer_format(&text, "DEADLOCK: %s", viewer->deadlock.items);
    int rows = flow_alert(&area, draws, STYLE_BADGE_ALERT, &text);
    if (*ending_of(viewer))
        buffer_format(&text, "Ended: %s", ending_of(viewer));
    rows += flow_alert(&area, draws, STYLE_STRONG, &text);
    if (viewer->notices.is_shown) {
        buffer_add_text(&text, "! ");
        if (model->notices.count > 1)
            buffer_format(&text, "%zu notices (press !): ", model->notices.count);
        buffer_add_text(&text, model_text(model, array_last(&model->notices)));
    }
    return rows + flow_alert(&area, draws, STYLE_WARNING, &text);
}

/* Once their rows are given back, the notices are counted at the end of the top row. */
static void layout_notices(struct viewer *viewer, struct rect top) {
    struct button *button = &viewer->notices.button;
    size_t count = viewer->model->notices.count;
    *button = (struct button){.key = actions[ACTION_STATUS].keys[0]};
    if (count && !viewer->notices.is_shown && viewer->view != VIEW_STATUS)
        snprintf(button->label, sizeof button->label, "  ! %d%s", (int)count,
                 top.width < NOTICES_WORD_WIDTH ? ""
                 : count > 1                    ? " notices"
                                                : " notice");
    rect_take_left(&top, top.width - pen_measure(button->label) - (*button->label != '\0'));
    button->area = top;
}

void header_layout(struct viewer *viewer, struct rect *area) {
    layout_notices(viewer, rect_take_top(area, 1));
    tabs_layout(viewer, area);
    rect_take_top(area, flow_alerts(viewer, *area, false));
    rect_take_top(area, flow_chips(viewer, *area, false));
}

static void describe_dataset(const struct viewer *viewer, struct buffer *text) {
    const struct profile *profile = viewer->profile;
    const char *fixed_type = viewer_view(viewer)->fixed_type;
    bool has_timeline = model_has_timeline(viewer->model);
    buffer_add_text(text, viewer_shown_type(viewer));
    if (profile && !fixed_type &&
        (viewer->measure != profile->default_measure ||
         (!model_has_host(viewer->model) && profile->measure_count > 1)))
        buffer_format(text, " %s",
                      model_text(viewer->model, profile->measures[viewer->measure].name));
    if (has_timeline) {
        buffer_add_text(text, ", ");
        timeline_describe(&viewer->timeline, text);
    }
}

/* The parts of the top row. Where it is narrow, the highest drop_rank goes first. */
struct part {
    char text[256];
    enum style style;
    int drop_rank;
};

enum { NAME, PID, UPTIME, SUBJECT, BADGE, CLOCK, RATE, COST, CUT, LOST, PART_COUNT };

#define SET_PART(part, part_style, rank, ...)                \
    ((part).style = (part_style), (part).drop_rank = (rank), \
     snprintf((part).text, sizeof(part).text, __VA_ARGS__))

static struct part badge_of(const struct viewer *viewer) {
    if (viewer->source->state == SOURCE_FILE)
        return (struct part){" FILE ", STYLE_CHIP};
    if (viewer->source->state == SOURCE_ENDED)
        return (struct part){" ENDED ", STYLE_BADGE_ALERT};
    if (viewer->timeline.has_cursor)
        return (struct part){" REWIND ", STYLE_BADGE_HELD};
    return viewer->timeline.is_paused ? (struct part){" PAUSED ", STYLE_BADGE_HELD}
                                      : (struct part){" LIVE ", STYLE_BADGE_LIVE};
}

static void describe_sampling(const struct viewer *viewer, struct part parts[PART_COUNT]) {
    const struct model *model = viewer->model;
    int64_t lost = viewer->lifetime.values[SERIES_LOST], cut = viewer->shown.values[SERIES_CUT];
    SET_PART(parts[UPTIME], STYLE_PLAIN, 4, "  %s %s", model->host.has_probes ? "up" : "attached",
             units_duration(viewer->timeline.now).text);
    SET_PART(parts[RATE], STYLE_FAINT, 5, "  %" PRId64 " Hz", model->sampling.hz);
    SET_PART(parts[COST], STYLE_FAINT, 3, "  cost %.1f%%",
             readings_rate(model, &viewer->shown, SERIES_COST) * 100 / SECOND);
    if (cut)
        SET_PART(parts[CUT], STYLE_WARNING, 2, "  cut %s", units_format((double)cut, "count").text);
    SET_PART(parts[LOST], lost ? STYLE_BAD : STYLE_FAINT, lost ? 1 : 3, "  lost %s",
             units_format((double)lost, "count").text);
}

/* What the name of the range leaves unsaid of when it was. */
static void describe_clock(const struct viewer *viewer, struct part *part) {
    const struct timeline *timeline = &viewer->timeline;
    const struct model *model = viewer->model;
    struct range range = history_snap(&model->history, timeline_range(timeline));
    int64_t today = clock_time_now(), from = model_clock_time(model, range.from);
    if (!timeline->has_cursor && timeline->is_growing)
        SET_PART(
            *part, STYLE_PLAIN, 1, " %s",
            clock_time_dated(model_clock_time(model, timeline->now), CLOCK_SECONDS, today).text);
    else if (!timeline->has_cursor)
        SET_PART(*part, STYLE_PLAIN, 1, " %.100s", time_range_describe(model, range).message);
    else if (!clock_time_is_same_day(from, today))
        SET_PART(*part, STYLE_PLAIN, 1, " %s", clock_time_date(from).text);
}

static void describe_parts(const struct viewer *viewer, struct part parts[PART_COUNT]) {
    const struct model *model = viewer->model;
    const char *name = model->host.name ? model_text(model, model->host.name) : "proftop";
    struct buffer dataset = {0};
    describe_dataset(viewer, &dataset);
    SET_PART(parts[NAME], STYLE_STRONG, 0, " %.*s", (int)MIN(pen_fit(name, HOST_WIDTH), 200), name);
    if (model->host.pid)
        SET_PART(parts[PID], STYLE_PLAIN, 2, " %d", model->host.pid);
    SET_PART(parts[SUBJECT], STYLE_ACCENT, 0, "  %s  ", buffer_text(&dataset));
    parts[BADGE] = badge_of(viewer);
    if (model_has_timeline(model) && model_has_clock(model))
        describe_clock(viewer, &parts[CLOCK]);
    if (model_has_host(model))
        describe_sampling(viewer, parts);
    array_free(&dataset);
}

static void draw_summary(const struct viewer *viewer, struct pen pen) {
    struct part parts[PART_COUNT] = {0};
    describe_parts(viewer, parts);
    for (;;) {
        int width = 0, dropped = NAME;
        for (int i = 0; i < PART_COUNT; i++) {
            width += pen_measure(parts[i].text);
            dropped = parts[i].drop_rank > parts[dropped].drop_rank ? i : dropped;
        }
        if (width <= pen_room(&pen) || dropped == NAME) {
            pen.end -= width < pen_room(&pen);
            break;
        }
        parts[dropped] = (struct part){0};
    }
    for (int i = NAME; i <= CLOCK; i++)
        pen_text(&pen, parts[i].style, parts[i].text);
    for (int i = PART_COUNT - 1; i > CLOCK; i--)
        pen_right(&pen, parts[i].style, parts[i].text);
}

void header_draw(const struct viewer *viewer, struct rect screen) {
    const struct button *notices = &viewer->notices.button;
    struct pen top = pen_at(rect_take_top(&screen, 1), 0), end = pen_at(notices->area, 0);
    top.end -= notices->area.width;
    draw_summary(viewer, top);
    pen_text(&end, STYLE_WARNING, notices->label);
    tabs_draw(viewer, &screen);
    rect_take_top(&screen, flow_alerts(viewer, screen, true));
    flow_chips(viewer, screen, true);
}
