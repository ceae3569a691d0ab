/* Parts of the screen, in cells. */
#pragma once

#include "core/base/numbers.h"

#include <stdbool.h>

struct rect {
    int x, y, width, height;
};

static inline bool rect_holds(struct rect rect, int x, int y) {
    return x >= rect.x && x < rect.x + rect.width && y >= rect.y && y < rect.y + rect.height;
}

/* These cut a piece off `rest`, as large as asked for or as there is room for. */
static inline struct rect rect_take_top(struct rect *rest, int height) {
    struct rect piece = {rest->x, rest->y, rest->width, CLAMP(height, 0, rest->height)};
    rest->y += piece.height;
    rest->height -= piece.height;
    return piece;
}

static inline struct rect rect_take_bottom(struct rect *rest, int height) {
    height = CLAMP(height, 0, rest->height);
    rest->height -= height;
    return (struct rect){rest->x, rest->y + rest->height, rest->width, height};
}

static inline struct rect rect_take_left(struct rect *rest, int width) {
    struct rect piece = {rest->x, rest->y, CLAMP(width, 0, rest->width), rest->height};
    rest->x += piece.width;
    rest->width -= piece.width;
    return piece;
}
