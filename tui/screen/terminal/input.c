#include "tui/screen/terminal/input.h"

#include "core/base/memory.h"
#include "tui/screen/terminal/actions.h"
#include "tui/screen/terminal/terminal.h"

#include <curses.h>

/* Curses reads only the mouse encoding that TERM names, which is often not the one that arrives. */
enum { KEY_OLD_MOUSE = KEY_MAX + 1000, KEY_SGR_MOUSE };

enum { SEQUENCE_WAIT_MS = 50, MAX_COORDINATE = 100000 };
enum { BUTTON_MASK = 3, BUTTON_RIGHT = 2, BUTTON_NONE = 3, IS_MOTION = 32, IS_WHEEL = 64 };

void input_init(void) {
    static const struct {
        const char *sequence;
        int key;
    } sequences[] = {
        {"\033[M", KEY_OLD_MOUSE}, {"\033[<", KEY_SGR_MOUSE}, {"\033[A", KEY_UP},
        {"\033[B", KEY_DOWN},      {"\033[C", KEY_RIGHT},     {"\033[D", KEY_LEFT},
        {"\033[H", KEY_HOME},      {"\033[F", KEY_END},       {"\033[1~", KEY_HOME},
        {"\033[4~", KEY_END},      {"\033[1;2D", KEY_SLEFT},  {"\033[1;2C", KEY_SRIGHT},
        {"\033[Z", KEY_BTAB},
    };
    define_key(NULL, KEY_MOUSE);
    for (size_t i = 0; i < COUNT_OF(sequences); i++)
        if (key_defined(sequences[i].sequence) == 0)
            define_key(sequences[i].sequence, sequences[i].key);
}

static enum gesture gesture_of(int buttons, bool is_release) {
    int button = buttons & BUTTON_MASK;
    if (buttons & IS_WHEEL)
        return button == 0 ? MOUSE_WHEEL_UP : button == 1 ? MOUSE_WHEEL_DOWN : MOUSE_NONE;
    if (buttons & IS_MOTION)
        return button == 0 ? MOUSE_DRAG : MOUSE_NONE;
    if (is_release || button == BUTTON_NONE)
        return MOUSE_RELEASE;
    return button == 0 ? MOUSE_CLICK : button == BUTTON_RIGHT ? MOUSE_RIGHT_CLICK : MOUSE_NONE;
}

static struct mouse read_old_mouse(void) {
    int fields[3];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if ((fields[i] = terminal_read_key(SEQUENCE_WAIT_MS) - ' ') < 0)
            return (struct mouse){0};
    return (struct mouse){gesture_of(fields[0], false), fields[1] - 1, fields[2] - 1};
}

static struct mouse read_sgr_mouse(void) {
    int fields[3] = {0}, key = ';';
    for (size_t i = 0; i < COUNT_OF(fields) && key == ';'; i++)
        while ((key = terminal_read_key(SEQUENCE_WAIT_MS)) >= '0' && key <= '9')
            fields[i] = MIN(fields[i] * 10 + key - '0', MAX_COORDINATE);
    if (key != 'M' && key != 'm')
        return (struct mouse){0};
    return (struct mouse){gesture_of(fields[0], key == 'm'), fields[1] - 1, fields[2] - 1};
}

/* The sequence of a key that curses does not know must not act as Esc and then as loose keys. */
static int read_after_escape(void) {
    int key = terminal_read_key(0);
    if (key != '[') {
        if (key != ERR)
            ungetch(key);
        return KEY_ESCAPE;
    }
    while ((key = terminal_read_key(0)) >= ' ' && key < '@')
        continue;
    return 0;
}

bool input_read(struct input *input) {
    int key = terminal_read_key(0);
    *input = (struct input){0};
    if (key == KEY_OLD_MOUSE || key == KEY_SGR_MOUSE)
        input->mouse = key == KEY_OLD_MOUSE ? read_old_mouse() : read_sgr_mouse();
    else if (key == KEY_ESCAPE)
        input->key = read_after_escape();
    else if (key == '\r' || key == KEY_ENTER)
        input->key = '\n';
    else if (key == '\b' || key == 0x7f)
        input->key = KEY_BACKSPACE;
    else
        input->key = key;
    return key != ERR;
}
