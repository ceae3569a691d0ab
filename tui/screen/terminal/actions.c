#include "tui/screen/terminal/actions.h"

#include "core/base/memory.h"

#include <curses.h>
#include <string.h>

#define CONTROL(letter) ((letter)&0x1f)

const struct action_info actions[ACTION_COUNT] = {
    [ACTION_VIEW] = {{'1', '2', '3', '4', '5', '6', '7', '8', '9'},
                     "Go to the view with that number",
                     "view",
                     "General"},
    [ACTION_NEXT_VIEW] = {{'\t'}, "Next view"},
    [ACTION_PREVIOUS_VIEW] = {{KEY_BTAB}, "Previous view"},
    [ACTION_STATUS] = {{'!', 'S'}, "Notices, losses and cost; change rates and probes", "status"},
    [ACTION_SAVE] = {{'s'}, "Save what is shown; the extension picks the format", "save"},
    [ACTION_REDRAW] = {{CONTROL('l')}, "Redraw the screen"},
    [ACTION_HELP] = {{'?', KEY_F(1)}, "List the keys", "help"},
    [ACTION_QUIT] = {{'q', CONTROL('c'), KEY_F(10)}, "Quit; asks before ending a command", "quit"},

    [ACTION_UP] = {{KEY_UP, 'k'}, "Previous row, or the frame above", NULL, "Moving"},
    [ACTION_DOWN] = {{KEY_DOWN, 'j'}, "Next row, or the widest frame below"},
    [ACTION_LEFT] = {{KEY_LEFT, 'h'}, "Frame or pane to the left; elsewhere, earlier"},
    [ACTION_RIGHT] = {{KEY_RIGHT, 'l'}, "Frame or pane to the right; elsewhere, later"},
    [ACTION_PAGE_UP] = {{KEY_PPAGE, CONTROL('b')}, "A page up"},
    [ACTION_PAGE_DOWN] = {{KEY_NPAGE, CONTROL('f')}, "A page down"},
    [ACTION_FIRST] = {{'g', KEY_HOME}, "To the top"},
    [ACTION_LAST] = {{'G', KEY_END}, "To the bottom"},
    [ACTION_PANE_UP] = {{'K'}, "Scroll a thread's stack up"},
    [ACTION_PANE_DOWN] = {{'J'}, "Scroll a thread's stack down"},
    [ACTION_ENTER] = {{'\n'}, "Zoom to a frame; open a thread, function or process", "open"},
    [ACTION_BACK] = {{KEY_ESCAPE, KEY_BACKSPACE}, "Go back, or take off the last filter", "back"},
    [ACTION_CALLS] = {{'c'}, "Callers, callees and source lines of this function", "callers"},
    [ACTION_LOCATE] = {{'F'}, "Find this function in the flame graph", "flame"},

    [ACTION_NEXT_TYPE] = {{'t'},
                          "Next profile type: cpu, wall, offcpu, heap...",
                          "type",
                          "Showing"},
    [ACTION_PREVIOUS_TYPE] = {{'T'}, "Previous profile type"},
    [ACTION_MEASURE] = {{'m'}, "Next sample index, such as objects for bytes", "measure"},
    [ACTION_SORT_LEFT] = {{'<'}, "Sort by the column to the left", "sort"},
    [ACTION_SORT_RIGHT] = {{'>'}, "Sort by the column to the right"},
    [ACTION_REVERSE] = {{'I'}, "Reverse a table's order"},
    [ACTION_INVERT] = {{'i'}, "Invert the flame graph (leaves first), or a table", "invert"},
    [ACTION_GROUP] = {{'o'}, "Group by thread, process or tag; threads by stack, creator", "group"},
    [ACTION_INLINED] = {{'u'}, "Hide or show inlined functions"},

    [ACTION_SEARCH] = {{'/'}, "Search with a regular expression", "search", "Narrowing"},
    [ACTION_NEXT_MATCH] = {{'n'}, "Next match", "next"},
    [ACTION_PREVIOUS_MATCH] = {{'N'}, "Previous match"},
    [ACTION_EVERYWHERE] = {{'#'}, "Mark this function everywhere"},
    [ACTION_FOCUS] = {{'f'}, "Focus: keep only the stacks that match", "focus"},
    [ACTION_HIDE] = {{'x'}, "Hide the stacks that match", "hide"},
    [ACTION_TAG] = {{'@'}, "Keep the samples with a tag: KEY=REGEX; lists keys, values", "tag"},
    [ACTION_IDLE] = {{'H'}, "Hide or show idle threads", "idle"},
    [ACTION_THRESHOLD] = {{'%'}, "Raise the threshold below which frames are hidden"},

    [ACTION_PAUSE] = {{' ', 'z'}, "Pause or resume the screen; sampling goes on", "pause", "Time"},
    [ACTION_ALL_TIME] = {{'a'}, "All time since the start or reset, or recent time", "all time"},
    [ACTION_WINDOW] = {{'w'}, "How long recent is: 10s, 1m, 10m or 2s"},
    [ACTION_RESET] = {{'r'}, "Reset: count, and measure growth, from now", "reset"},
    [ACTION_UNRESET] = {{'R'}, "Undo the reset"},
    [ACTION_EARLIER] = {{'['}, "Move the time cursor earlier", "rewind"},
    [ACTION_LATER] = {{']'}, "Move the time cursor later"},
    [ACTION_EXTEND_EARLIER] = {{'{', KEY_SLEFT}, "Stretch the range earlier", "range"},
    [ACTION_EXTEND_LATER] = {{'}', KEY_SRIGHT}, "Stretch the range later"},
    [ACTION_EXTEND] = {{'v'}, "Start or end a range at the cursor"},
    [ACTION_ZOOM_IN] = {{'+', '='}, "Zoom in on the time axis", "zoom time"},
    [ACTION_ZOOM_OUT] = {{'-'}, "Zoom out"},
    [ACTION_NEXT_PEAK] = {{'p'}, "Select the highest peak, then the next highest", "peak"},
    [ACTION_PREVIOUS_PEAK] = {{'P'}, "Back to the peak before"},
    [ACTION_NEXT_CHART] = {{'C'}, "Choose the chart in which to look for peaks", "chart"},
    [ACTION_LIVE] = {{'L'}, "Return to live", "live"},
    [ACTION_BASELINE] = {{'b'}, "Make this range the baseline to compare with", "baseline"},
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
