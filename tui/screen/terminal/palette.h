/* What things look like with 256 colours, with 8, and with none. */
#pragma once

#include <stdbool.h>

enum { PALETTE_SHADES = 8, PALETTE_LINES = 4 };

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_ACCENT,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD,
    STYLE_COOL,
    STYLE_HEADING,
    STYLE_SORTED,
    STYLE_SELECTED,
    STYLE_BADGE_LIVE,
    STYLE_BADGE_HELD,
    STYLE_BADGE_ALERT,
    STYLE_CHIP,
    STYLE_FRAME_PLAIN,
    STYLE_FRAME_MATCH,
    STYLE_FRAME_CURSOR,
    /* Each of these is the first of a run. */
    STYLE_LINE,
    STYLE_LINE_IN_RANGE = STYLE_LINE + PALETTE_LINES,
    STYLE_FRAME_BUSY = STYLE_LINE_IN_RANGE + PALETTE_LINES,
    STYLE_FRAME_WAITING = STYLE_FRAME_BUSY + PALETTE_SHADES,
    STYLE_FRAME_MEMORY = STYLE_FRAME_WAITING + PALETTE_SHADES,
    STYLE_FRAME_GREW = STYLE_FRAME_MEMORY + PALETTE_SHADES, /* From a little to a lot. */
    STYLE_FRAME_SHRANK = STYLE_FRAME_GREW + PALETTE_SHADES,
    STYLE_COUNT = STYLE_FRAME_SHRANK + PALETTE_SHADES,
};

/* Call it once curses has started. */
void palette_init(void);
void palette_use(enum style style);
bool palette_has_colour(void);

static inline enum style style_in_run(enum style first, int position) {
    return (enum style)((int)first + position);
}
