#include "tui/screen/drawing/footer.h"

#include <stdio.h>

enum { MAX_MESSAGE_ROWS = 4 };

static struct button hint_for(const struct viewer *viewer, enum action action) {
    struct button hint = {.key = action == ACTION_VIEW ? '\t' : actions[action].keys[0]};
    struct key_names names = action_key_names(action, 1);
    /* These share their word with their opposite, which is the next action. */
    bool has_opposite = action == ACTION_SORT_LEFT || action == ACTION_EARLIER ||
                        action == ACTION_EXTEND_EARLIER || action == ACTION_ZOOM_IN;
    const char *word = action == ACTION_ENTER ? viewer_view(viewer)->enter_hint : NULL;
    snprintf(hint.label, sizeof hint.label, "%.7s%s%.3s\t%.14s", names.text,
             has_opposite ? " " : "", has_opposite ? action_key_names(action + 1, 1).text : "",
             word ?: actions[action].hint);
    hint.area.width = pen_measure(hint.label) + 2;
    return hint;
}

static bool is_useful(const struct viewer *viewer, enum action action) {
    if (action == ACTION_PAUSE || action == ACTION_RESET)
        return viewer->source->state == SOURCE_LIVE && !viewer->timeline.has_cursor;
    if (action == ACTION_LIVE)
        return viewer->source->state == SOURCE_LIVE && viewer->timeline.has_cursor;
    if (action == ACTION_NEXT_TYPE || action == ACTION_TYPES)
        return viewer->model->catalog.profiles.count > 1;
    if (action == ACTION_TAG)
        return viewer->model->tags.keys.count;
    if (action == ACTION_NEXT_MATCH)
        return viewer_matches(viewer);
    return action && (action < ACTION_PAUSE || model_has_timeline(viewer->model));
}

void footer_layout(struct viewer *viewer, struct rect *area) {
    static const enum action always[] = {ACTION_SAVE, ACTION_PAUSE, ACTION_LIVE, ACTION_HELP,
                                         ACTION_QUIT};
    const enum action *wanted = viewer_view(viewer)->hints;
    struct rect row = rect_take_bottom(area, 1);
    buttons *hints = &viewer->hints;
    int room = row.width + 1;
    hints->count = 0;
    if (viewer->prompt.kind || *viewer->message.text)
        return;
    for (size_t i = COUNT_OF(always); i--;) {
        struct button hint = hint_for(viewer, always[i]);
        if (is_useful(viewer, always[i]) && (room -= hint.area.width) >= 0)
            array_insert(hints, 0, hint);
    }
    for (size_t i = 0, added = 0; i < VIEW_MAX_HINTS && viewer_can_show(viewer); i++) {
        if (!is_useful(viewer, wanted[i]))
            continue;
        struct button hint = hint_for(viewer, wanted[i]);
        if ((room -= hint.area.width) >= 0)
            array_insert(hints, added++, hint);
    }
    array_each (hint, hints)
        hint->area = rect_take_left(&row, hint->area.width);
}

static void draw_above(struct rect *screen, enum style style, const char *text) {
    struct rect rows =
        rect_take_bottom(screen, MIN(pen_count_rows(text, screen->width - 1), MAX_MESSAGE_ROWS));
    for (int row = 0; row < rows.height; row++) {
        struct pen pen = pen_at(rows, row);
        pen_repeat(&pen, STYLE_PLAIN, ' ', rows.width);
    }
    rect_take_left(&rows, 1);
    pen_wrap(rows, style, text);
}

static void draw_prompt(const struct prompt *prompt, struct rect screen) {
    struct pen pen = pen_at(rect_take_bottom(&screen, 1), 0);
    pen.x++;
    if (*prompt->question) {
        pen_format(&pen, STYLE_BADGE_HELD, " %s (y/n) ", prompt->question);
        draw_above(&screen, STYLE_STRONG, prompt->editor.text);
        return;
    }
    pen_text(&pen, STYLE_ACCENT, prompt->label);
    editor_draw(&prompt->editor, &pen);
    if (*prompt->problem.message)
        draw_above(&screen, STYLE_BAD, prompt->problem.message);
    else if (*prompt->note)
        draw_above(&screen, STYLE_FAINT, prompt->note);
}

void footer_draw(const struct viewer *viewer, struct rect screen) {
    if (viewer->prompt.kind)
        draw_prompt(&viewer->prompt, screen);
    else if (*viewer->message.text)
        draw_above(&screen, viewer->message.style, viewer->message.text);
    array_each (hint, &viewer->hints) {
        struct pen pen = pen_at(hint->area, 0);
        size_t keys = strcspn(hint->label, "\t");
        pen.x++;
        pen_bytes(&pen, STYLE_ACCENT, hint->label, keys);
        pen_format(&pen, STYLE_PLAIN, " %s", hint->label + keys + 1);
    }
}
