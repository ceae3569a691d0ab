/* The keys, from the table of actions, in as many columns as fit. */
#include "tui/screen/state/viewer.h"
#include "tui/screen/widgets/pager.h"

#include <stdio.h>

enum { COLUMN_WIDTH = 78, MAX_COLUMNS = 3 };

static const char *const gestures[][2] = {
    {"Click", "Select, or sort by a heading; again, as Enter"},
    {"Right click", "As Esc"},
    {"Drag", "Select a range on a chart"},
    {"Wheel", "Scroll; on a chart, zoom"},
};

static const char *const words[][2] = {
    {"READY%", "Share of time ready to run, but waiting for a free CPU"},
    {"CPU wait", "That time, per second; threads add up, so it can pass 1s"},
    {"Disk wait", "Time per second that threads were held up by the disk"},
    {"Pauses", "Pauses that the program reports itself, such as its GC's"},
};

struct help {
    struct pager columns[MAX_COLUMNS];
};

static void close_view(void *state) {
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        pager_free(&((struct help *)state)->columns[i]);
}

static void add_entry(struct pager *pager, const char *keys, const char *text) {
    char lead[64];
    snprintf(lead, sizeof lead, " %-14s ", keys);
    pager_add(pager, (struct pager_line){lead, text});
}

static void add_section(struct pager *pager, const char *title) {
    if (pager->lines.count)
        pager_add(pager, (struct pager_line){0});
    pager_add_heading(pager, title);
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    struct help *help = state;
    struct pager *pager = help->columns;
    int count = CLAMP(area.width / COLUMN_WIDTH, 1, MAX_COLUMNS);
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        pager_clear(&help->columns[i]);
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++) {
        if (actions[action].section) {
            pager = &help->columns[(int)action * count / ACTION_COUNT];
            add_section(pager, actions[action].section);
        }
        add_entry(pager, action_key_names(action, ACTION_MAX_KEYS).text, actions[action].help);
    }
    add_section(pager, "Mouse");
    for (size_t i = 0; i < COUNT_OF(gestures); i++)
        add_entry(pager, gestures[i][0], gestures[i][1]);
    add_section(pager, "Views");
    for (enum view_id id = 0; id < VIEW_COUNT; id++)
        if (viewer->views[id]->key)
            add_entry(pager, (char[]){(char)viewer->views[id]->key, '\0'},
                      viewer->views[id]->title);
    add_section(pager, "Words");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        add_entry(pager, words[i][0], words[i][1]);
    for (int i = 0, width = area.width / count; i < MAX_COLUMNS; i++)
        pager_layout(&help->columns[i], rect_take_left(&area, width));
}

static void draw(const struct viewer *viewer, const void *state) {
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        pager_draw(&((const struct help *)state)->columns[i]);
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    bool is_handled = false;
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        is_handled = pager_act(&((struct help *)state)->columns[i], action);
    return is_handled;
}

static bool on_mouse(struct viewer *viewer, void *state, const struct mouse *mouse) {
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        pager_mouse(&((struct help *)state)->columns[i], mouse);
    return false;
}

const struct view help_view = {
    .title = "Help",
    .hints = {ACTION_BACK, ACTION_VIEW},
    .state_size = sizeof(struct help),
    .close = close_view,
    .layout = layout,
    .draw = draw,
    .act = act,
    .mouse = on_mouse,
};
