/* Keys and the mouse, as events. */
#pragma once

#include <stdbool.h>

enum gesture {
    MOUSE_NONE,
    MOUSE_CLICK,
    MOUSE_RIGHT_CLICK,
    MOUSE_DRAG,
    MOUSE_RELEASE,
    MOUSE_WHEEL_UP,
    MOUSE_WHEEL_DOWN,
};

struct mouse {
    enum gesture gesture;
    int x, y;
};

struct input {
    int key; /* A byte or a curses key; 0 for the mouse, and for what means nothing. */
    struct mouse mouse;
};

/* Call it once the terminal is open. */
void input_init(void);
/* Returns false where nothing is waiting. */
bool input_read(struct input *input);

/* How many rows the wheel moves: negative for up, 0 for any other gesture. */
static inline int mouse_scroll(const struct mouse *mouse) {
    return 3 * ((mouse->gesture == MOUSE_WHEEL_DOWN) - (mouse->gesture == MOUSE_WHEEL_UP));
}
