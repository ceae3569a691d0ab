#include "tui/screen/terminal/palette.h"

#include <curses.h>
#include <stdlib.h>

enum { OWN = -1 }; /* The terminal's own foreground or background. */
enum { INK = 16, RANGE_GREY = 238 };

struct colours {
    short foreground, background;
    attr_t attributes;
};

struct variants {
    struct colours rich, basic;
    attr_t plain;
};

/* Text on the terminal's own background is in middle tones, which read on both dark and light. That
 * rules out yellow and blue among the basic eight. */
static const struct variants singles[STYLE_LINE] = {
    [STYLE_PLAIN] = {{OWN, OWN}, {OWN, OWN}},
    [STYLE_STRONG] = {{OWN, OWN, A_BOLD}, {OWN, OWN, A_BOLD}, A_BOLD},
    [STYLE_FAINT] = {{244, OWN}, {OWN, OWN, A_DIM}, A_DIM},
    [STYLE_ACCENT] = {{32, OWN, A_BOLD}, {COLOR_CYAN, OWN, A_BOLD}, A_BOLD},
    [STYLE_GOOD] = {{34, OWN}, {COLOR_GREEN, OWN}},
    [STYLE_WARNING] = {{166, OWN}, {COLOR_MAGENTA, OWN}, A_BOLD},
    [STYLE_BAD] = {{197, OWN}, {COLOR_RED, OWN}, A_BOLD},
    [STYLE_COOL] = {{32, OWN}, {COLOR_CYAN, OWN}},
    [STYLE_HEADING] = {{253, 239}, {COLOR_BLACK, COLOR_GREEN}, A_UNDERLINE},
    [STYLE_SORTED] = {{231, 25, A_BOLD}, {COLOR_BLACK, COLOR_CYAN}, A_UNDERLINE | A_BOLD},
    [STYLE_SELECTED] = {{INK, 117}, {COLOR_BLACK, COLOR_CYAN}, A_REVERSE},
    [STYLE_BADGE_LIVE] = {{INK, 77}, {COLOR_BLACK, COLOR_GREEN}, A_BOLD},
    [STYLE_BADGE_HELD] = {{INK, 221}, {COLOR_BLACK, COLOR_YELLOW}, A_REVERSE},
    [STYLE_BADGE_ALERT] = {{231, 160, A_BOLD}, {COLOR_WHITE, COLOR_RED, A_BOLD}, A_REVERSE},
    [STYLE_CHIP] = {{INK, 152}, {COLOR_BLACK, COLOR_WHITE}, A_REVERSE},
    [STYLE_FRAME_PLAIN] = {{INK, 250}, {COLOR_BLACK, COLOR_WHITE}},
    [STYLE_FRAME_MATCH] = {{231, 127, A_BOLD},
                           {COLOR_WHITE, COLOR_MAGENTA, A_BOLD},
                           A_BOLD | A_UNDERLINE},
    [STYLE_FRAME_CURSOR] = {{OWN, OWN, A_REVERSE | A_BOLD},
                            {OWN, OWN, A_REVERSE | A_BOLD},
                            A_REVERSE},
};

static const short rich_lines[PALETTE_LINES] = {35, 33, 172, 170};
static const short basic_lines[PALETTE_LINES] = {COLOR_GREEN, COLOR_CYAN, COLOR_RED, COLOR_MAGENTA};

static const struct {
    enum style first;
    short rich[PALETTE_SHADES], basic;
    attr_t plain;
} frame_runs[] = {
    {STYLE_FRAME_BUSY, {209, 215, 221, 216, 214, 222, 208, 179}, COLOR_YELLOW},
    {STYLE_FRAME_WAITING, {110, 111, 117, 153, 75, 116, 147, 74}, COLOR_CYAN, A_DIM},
    {STYLE_FRAME_MEMORY, {114, 150, 78, 151, 113, 115, 149, 108}, COLOR_GREEN},
    {STYLE_FRAME_GREW, {224, 224, 217, 217, 210, 210, 203, 203}, COLOR_RED, A_BOLD},
    {STYLE_FRAME_SHRANK, {189, 189, 153, 153, 111, 111, 75, 75}, COLOR_CYAN, A_DIM},
};

static attr_t attributes[STYLE_COUNT];
static bool has_colour;

static void define(enum style style, struct variants variants) {
    struct colours colours = COLORS >= 256 ? variants.rich : variants.basic;
    attributes[style] = variants.plain;
    if (has_colour && init_pair((short)(style + 1), colours.foreground, colours.background) == OK)
        attributes[style] = colours.attributes | (attr_t)COLOR_PAIR(style + 1);
}

void palette_init(void) {
    const char *refusal = getenv("NO_COLOR");
    has_colour =
        !(refusal && *refusal) && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (enum style style = 0; style < STYLE_LINE; style++)
        define(style, singles[style]);
    for (int i = 0; i < PALETTE_LINES; i++) {
        define(style_in_run(STYLE_LINE, i),
               (struct variants){{rich_lines[i], OWN}, {basic_lines[i], OWN}});
        define(style_in_run(STYLE_LINE_IN_RANGE, i),
               (struct variants){{rich_lines[i], RANGE_GREY}, {OWN, OWN, A_REVERSE}, A_REVERSE});
    }
    for (size_t run = 0; run < sizeof frame_runs / sizeof *frame_runs; run++)
        for (int i = 0; i < PALETTE_SHADES; i++)
            define(style_in_run(frame_runs[run].first, i),
                   (struct variants){{INK, frame_runs[run].rich[i]},
                                     {COLOR_BLACK, frame_runs[run].basic},
                                     frame_runs[run].plain});
}

void palette_use(enum style style) {
    attrset((int)attributes[style]);
}

bool palette_has_colour(void) {
    return has_colour;
}
