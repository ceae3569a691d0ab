#include "tui/screen/drawing/history_bars.h"

#include "core/analysis/charts.h"
#include "core/analysis/thread_history.h"
#include "tui/screen/widgets/grid.h"

static void draw_cell(struct pen *pen, uint8_t cell, bool is_in_range) {
    enum thread_state state = cell >= HISTORY_BUSY ? STATE_RUNNING : cell ? cell - 1u : STATE_ENDED;
    uint32_t mark = (uint32_t)thread_state_mark(state);
    if (cell >= HISTORY_BUSY && pen_has_unicode())
        mark = u'▁' + (uint32_t)MIN(cell - HISTORY_BUSY, HISTORY_BUSY_LEVELS - 2);
    else if (cell >= HISTORY_BUSY && cell < HISTORY_BUSY + HISTORY_BUSY_LEVELS / 2)
        mark = '+';
    pen_repeat(pen, is_in_range ? STYLE_LINE_IN_RANGE : thread_state_style(state), mark, 1);
}

void history_bars_draw(const struct timeline *timeline, struct rect area, const uint8_t *cells) {
    struct span range_columns = {0};
    if (timeline->has_cursor)
        range_columns = chart_columns(timeline->axis, timeline_range(timeline), area.width);
    for (int row = 0; row < area.height; row++) {
        struct pen pen = pen_at(area, row);
        for (size_t column = 0; column < (size_t)area.width; column++)
            draw_cell(&pen, *cells++, column >= range_columns.first && column < range_columns.last);
    }
}

void history_bars_draw_legend(struct pen *pen) {
    static const struct {
        uint8_t cell;
        const char *meaning;
    } entries[] = {
        {HISTORY_BUSY + HISTORY_BUSY_LEVELS - 1, "on CPU"},
        {1 + STATE_RUNNABLE, "runnable"},
        {1 + STATE_LOCK, "lock"},
        {1 + STATE_READ, "I/O"},
        {1 + STATE_DISK, "disk"},
        {1 + STATE_SLEEP, "idle"},
    };
    for (size_t i = 0;
         i < COUNT_OF(entries) && pen_room(pen) >= 4 + pen_measure(entries[i].meaning); i++) {
        pen->x += 2;
        draw_cell(pen, entries[i].cell, false);
        pen_format(pen, STYLE_FAINT, " %s", entries[i].meaning);
    }
}
