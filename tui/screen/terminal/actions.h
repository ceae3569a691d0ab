/* Everything that a key can do. The one table behind it feeds the key handling, the footer, the
 * help screen and the man page. */
#pragma once

#include <stddef.h>

enum action {
    ACTION_NONE,

    ACTION_VIEW,
    ACTION_NEXT_VIEW,
    ACTION_PREVIOUS_VIEW,
    ACTION_STATUS,
    ACTION_SAVE,
    ACTION_REDRAW,
    ACTION_HELP,
    ACTION_QUIT,

    ACTION_UP,
    ACTION_DOWN,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_PANE_UP,
    ACTION_PANE_DOWN,
    ACTION_ENTER,
    ACTION_BACK,
    ACTION_CALLS,
    ACTION_LOCATE,

    ACTION_NEXT_TYPE,
    ACTION_PREVIOUS_TYPE,
    ACTION_MEASURE,
    ACTION_SORT_LEFT,
    ACTION_SORT_RIGHT,
    ACTION_REVERSE,
    ACTION_INVERT,
    ACTION_GROUP,
    ACTION_INLINED,

    ACTION_SEARCH,
    ACTION_NEXT_MATCH,
    ACTION_PREVIOUS_MATCH,
    ACTION_EVERYWHERE,
    ACTION_FOCUS,
    ACTION_HIDE,
    ACTION_TAG,
    ACTION_IDLE,
    ACTION_THRESHOLD,

    ACTION_PAUSE,
    ACTION_ALL_TIME,
    ACTION_WINDOW,
    ACTION_RESET,
    ACTION_UNRESET,
    ACTION_EARLIER,
    ACTION_LATER,
    ACTION_EXTEND_EARLIER,
    ACTION_EXTEND_LATER,
    ACTION_EXTEND,
    ACTION_ZOOM_IN,
    ACTION_ZOOM_OUT,
    ACTION_NEXT_PEAK,
    ACTION_PREVIOUS_PEAK,
    ACTION_NEXT_CHART,
    ACTION_LIVE,
    ACTION_BASELINE,

    ACTION_COUNT,
};

enum { ACTION_MAX_KEYS = 9, KEY_ESCAPE = 27 };

struct action_info {
    int keys[ACTION_MAX_KEYS];
    const char *help;
    const char *hint;    /* A word for the footer. */
    const char *section; /* Set on the first action of each section. */
};

extern const struct action_info actions[ACTION_COUNT];

struct key_names {
    char text[48];
};

enum action action_for_key(int key);
/* How many rows an action moves down, given the rows in a page and in all; 0 if it is no move. */
int action_rows(enum action action, int page, int all);
/* The names of an action's first `most` keys. */
struct key_names action_key_names(enum action action, size_t most);
