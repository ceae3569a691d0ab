#include "tui/screen/terminal/actions.h"

#include "core/base/memory.h"

#include <curses.h>
#include <string.h>

#define CONTROL(letter) ((letter)&0x1f)

const struct action_info actions[ACTION_COUNT] = {
#define ACTION(name, ...) [ACTION_##name] = {__VA_ARGS__},
#include "tui/screen/terminal/action_list.h"
};

static const struct {
    int key;
    const char *name;
} named_keys[] = {
    {'\t', "Tab"},
    {KEY_BTAB, "Shift-Tab"},
    {'\n', "Enter"},
    {KEY_ESCAPE, "Esc"},
    {' ', "Space"},
    {KEY_BACKSPACE, "Backspace"},
    {KEY_UP, "Up"},
    {KEY_DOWN, "Down"},
    {KEY_LEFT, "Left"},
    {KEY_RIGHT, "Right"},
    {KEY_SLEFT, "Shift-Left"},
    {KEY_SRIGHT, "Shift-Right"},
    {KEY_PPAGE, "PgUp"},
    {KEY_NPAGE, "PgDn"},
    {KEY_HOME, "Home"},
    {KEY_END, "End"},
    {KEY_F(1), "F1"},
    {KEY_F(10), "F10"},
};

enum action action_for_key(int key) {
    for (enum action action = 0; action < ACTION_COUNT && key; action++)
        for (size_t i = 0; i < ACTION_MAX_KEYS; i++)
            if (actions[action].keys[i] == key)
                return action;
    return ACTION_NONE;
}

int action_rows(enum action action, int page, int all) {
    const int rows[ACTION_COUNT] = {
        [ACTION_UP] = -1,          [ACTION_DOWN] = 1,     [ACTION_PAGE_UP] = -page,
        [ACTION_PAGE_DOWN] = page, [ACTION_FIRST] = -all, [ACTION_LAST] = all,
    };
    return rows[action];
}

static void name_key(char *name, size_t capacity, int key) {
    snprintf(name, capacity, key < ' ' ? "Ctrl-%c" : "%c", key < ' ' ? key + '@' : key);
    for (size_t i = 0; i < COUNT_OF(named_keys); i++)
        if (named_keys[i].key == key)
            snprintf(name, capacity, "%s", named_keys[i].name);
}

struct key_names action_key_names(enum action action, size_t most) {
    struct key_names names = {""};
    const int *keys = actions[action].keys;
    if (keys[ACTION_MAX_KEYS - 1]) {
        snprintf(names.text, sizeof names.text, "%c-%c", keys[0], keys[ACTION_MAX_KEYS - 1]);
        return names;
    }
    for (size_t i = 0; i < most && keys[i]; i++) {
        size_t used = strlen(names.text);
        if (i)
            names.text[used++] = ' ';
        name_key(names.text + used, sizeof names.text - used, keys[i]);
    }
    return names;
}
