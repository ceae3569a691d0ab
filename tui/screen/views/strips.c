#include "tui/screen/views/strips.h"

#include "core/base/clock.h"
#include "tui/screen/widgets/chart.h"
#include "tui/screen/widgets/grid.h"

/* A cell holds 0 for no thread, a state plus one, or from BUSY on how much of the time it ran. */
enum { BUSY = 64, BUSY_LEVELS = 8 };

/* With thousands of threads, reading every slice would slow each key down. */
enum { ROWS_READ_BUDGET = 200000 };

uint64_t strips_key(const struct task *task) {
    return map_pair((uint32_t)task->pid,
                    task->tid ? (uint32_t)task->tid : task->thread | UINT32_C(1) << 31);
}

static uint8_t cell_of(const struct thread_row *row, int64_t milliseconds) {
    double length = (double)MAX(milliseconds, 1) * MILLISECOND;
    double ran = (double)row->cpu_ns / length, queued = (double)row->runnable_ns / length;
    enum thread_state state = row->state;
    if ((thread_state_wants_cpu(state) || state == STATE_ENDED) && row->last_wait)
        state = row->last_wait;
    bool is_stuck = thread_state_mark(state) == 'L' || state == STATE_DISK;
    if (queued > 0.5)
        return 1 + STATE_RUNNABLE;
    if (ran >= (is_stuck ? 0.5 : 0.05) || thread_state_wants_cpu(state))
        return (uint8_t)(BUSY + CLAMP(ran * BUSY_LEVELS, 0, BUSY_LEVELS - 1));
    return state == STATE_ENDED ? BUSY : (uint8_t)(1 + state);
}

/* Where a cell covers several slices, the liveliest shows. */
static int liveliness(uint8_t cell) {
    if (cell == 0 || cell >= BUSY)
        return cell;
    return thread_state_mark((enum thread_state)(cell - 1)) == '.' ? 1 : 2;
}

void strips_read(const struct timeline *timeline, const struct map *rows, int width,
                 uint8_t *cells) {
    struct span span = history_span(timeline->history, timeline->axis);
    struct batch batch = {0};
    size_t stride = 1;
    for (size_t i = span.first; i < span.last && width && rows->count; i += stride) {
        struct slice *const *slices = timeline->history->slices.items;
        slice_unpack(slices[i], SLICE_THREADS, &batch);
        stride = 1 + batch.threads.count * (span.last - span.first) / ROWS_READ_BUDGET;
        struct range covered = {batch.from, slices[MIN(i + stride, span.last) - 1]->to};
        struct span columns = chart_columns(timeline->axis, covered, width);
        array_each (row, &batch.threads) {
            size_t number = map_get(rows, strips_key(&row->task));
            for (size_t column = columns.first; column < columns.last && number; column++) {
                uint8_t *cell = &cells[(number - 1) * (size_t)width + column];
                uint8_t next = cell_of(row, batch.to - batch.from);
                if (liveliness(next) >= liveliness(*cell))
                    *cell = next;
            }
        }
    }
    batch_free(&batch);
}

static void draw_cell(struct pen *pen, uint8_t cell, bool is_lit) {
    enum thread_state state = cell >= BUSY ? STATE_RUNNING : cell ? cell - 1u : STATE_ENDED;
    uint32_t mark = (uint32_t)thread_state_mark(state);
    if (cell >= BUSY && pen_has_unicode())
        mark = u'▁' + (uint32_t)MIN(cell - BUSY, BUSY_LEVELS - 2);
    else if (cell >= BUSY && cell < BUSY + BUSY_LEVELS / 2)
        mark = '+';
    pen_repeat(pen, is_lit ? STYLE_LINE_IN_RANGE : thread_state_style(state), mark, 1);
}

void strips_draw(const struct timeline *timeline, struct rect area, const uint8_t *cells) {
    struct span lit = {0};
    if (timeline->has_cursor)
        lit = chart_columns(timeline->axis, timeline_range(timeline), area.width);
    for (int row = 0; row < area.height; row++) {
        struct pen pen = pen_at(area, row);
        for (size_t column = 0; column < (size_t)area.width; column++)
            draw_cell(&pen, *cells++, column >= lit.first && column < lit.last);
    }
}

void strips_draw_legend(struct pen *pen) {
    static const struct {
        uint8_t cell;
        const char *meaning;
    } entries[] = {
        {BUSY + BUSY_LEVELS - 1, "on CPU"}, {1 + STATE_RUNNABLE, "runnable"},
        {1 + STATE_LOCK, "lock"},           {1 + STATE_READ, "I/O"},
        {1 + STATE_DISK, "disk"},           {1 + STATE_SLEEP, "idle"},
    };
    for (size_t i = 0;
         i < COUNT_OF(entries) && pen_room(pen) >= 4 + pen_measure(entries[i].meaning); i++) {
        pen->x += 2;
        draw_cell(pen, entries[i].cell, false);
        pen_format(pen, STYLE_FAINT, " %s", entries[i].meaning);
    }
}
