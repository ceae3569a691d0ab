#include "tui/screen/drawing/header.h"

#include "core/base/clock.h"
#include "tui/screen/state/choices.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_ALERT_ROWS = 2, CHIP_WIDTH = 40, HOST_WIDTH = 24 };

static void layout_tabs(struct viewer *viewer, int width) {
    const struct view *tabbed[VIEW_COUNT];
    int count = 0, needed = 0;
    for (enum view_id id = 0; id < VIEW_COUNT; id++) {
        const struct view *view = viewer->views[id];
        if (view->key && (id == viewer->view || !view->has_tab || view->has_tab(viewer))) {
            tabbed[count++] = view;
            needed += pen_measure(view->title) + 1;
        }
    }
    /* Each tab gets, as there is room: a space before it, one after its number, one after it. */
    int spaces = CLAMP((width - needed) / MAX(count, 1), 0, 3);
    viewer->tabs.count = 0;
    for (int i = 0, x = 0; i < count; i++) {
        struct button tab = {.key = tabbed[i]->key};
        snprintf(tab.label, sizeof tab.label, "%s%c%s%s%s", spaces > 0 ? " " : "", tab.key,
                 spaces > 1 ? " " : "", tabbed[i]->title, spaces > 2 ? " " : "");
        tab.area = (struct rect){x, 1, pen_measure(tab.label), 1};
        x += tab.area.width;
        array_push(&viewer->tabs, tab);
    }
}

static void draw_tabs(const struct viewer *viewer, struct pen pen) {
    array_each (tab, &viewer->tabs) {
        bool is_current = tab->key == viewer_view(viewer)->key;
        size_t number = strspn(tab->label, " ") + 1;
        pen_bytes(&pen, is_current ? STYLE_SELECTED : STYLE_ACCENT, tab->label, number);
        pen_text(&pen, is_current ? STYLE_SELECTED : STYLE_PLAIN, tab->label + number);
    }
}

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
    if (model->notices.count && viewer->view != VIEW_STATUS) {
        buffer_add_text(&text, "! ");
        if (model->notices.count > 1)
            buffer_format(&text, "%zu notices (press !): ", model->notices.count);
        buffer_add_text(&text, model_text(model, array_last(&model->notices)));
    }
    return rows + flow_alert(&area, draws, STYLE_WARNING, &text);
}

void header_layout(struct viewer *viewer, struct rect *area) {
    layout_tabs(viewer, area->width);
    rect_take_top(area, 2);
    rect_take_top(area, flow_alerts(viewer, *area, false));
    rect_take_top(area, flow_chips(viewer, *area, false));
}

static void describe_dataset(const struct viewer *viewer, struct buffer *text) {
    const struct profile *profile = viewer->profile;
    const char *fixed_type = viewer_view(viewer)->fixed_type;
    bool has_timeline = model_has_timeline(viewer->model);
    buffer_add_text(text, fixed_type ?: viewer->type);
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

enum { NAME, PID, UPTIME, SUBJECT, BADGE, RATE, COST, CUT, LOST, PART_COUNT };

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
    for (int i = NAME; i <= BADGE; i++)
        pen_text(&pen, parts[i].style, parts[i].text);
    for (int i = PART_COUNT - 1; i > BADGE; i--)
        pen_right(&pen, parts[i].style, parts[i].text);
}

void header_draw(const struct viewer *viewer, struct rect screen) {
    draw_summary(viewer, pen_at(screen, 0));
    draw_tabs(viewer, pen_at(screen, 1));
    rect_take_top(&screen, 2);
    rect_take_top(&screen, flow_alerts(viewer, screen, true));
    flow_chips(viewer, screen, true);
}
