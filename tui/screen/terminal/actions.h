/* Keys and the actions that they stand for. */
#pragma once

#include <stddef.h>

enum action {
    ACTION_NONE,
#define ACTION(name, ...) ACTION_##name,
#include "tui/screen/terminal/action_list.h"
#undef ACTION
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
