#include "core/analysis/thread_history.h"

#include "core/analysis/charts.h"
#include "core/analysis/thread_groups.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"

/* With thousands of threads, reading every slice would slow each key down. */
enum { ROWS_READ_BUDGET = 200000 };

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
        return (uint8_t)(HISTORY_BUSY +
                         CLAMP(ran * HISTORY_BUSY_LEVELS, 0, HISTORY_BUSY_LEVELS - 1));
    return state == STATE_ENDED ? HISTORY_BUSY : (uint8_t)(1 + state);
}

/* Where a cell covers several slices, the most active shows. */
static int activity(uint8_t cell) {
    if (cell == 0 || cell >= HISTORY_BUSY)
        return cell;
    return thread_state_mark((enum thread_state)(cell - 1)) == '.' ? 1 : 2;
}

void thread_history_read(const struct history *history, struct range axis, const struct map *rows,
                         int width, uint8_t *cells) {
    struct span span = history_span(history, axis);
    struct batch batch = {0};
    size_t stride = 1;
    for (size_t i = span.first; i < span.last && width && rows->count; i += stride) {
        struct slice *const *slices = history->slices.items;
        slice_unpack(slices[i], SLICE_THREADS, &batch);
        stride = 1 + batch.threads.count * (span.last - span.first) / ROWS_READ_BUDGET;
        struct range covered = {batch.from, slices[MIN(i + stride, span.last) - 1]->to};
        struct span columns = chart_columns(axis, covered, width);
        array_each (row, &batch.threads) {
            size_t number = map_get(rows, thread_key(&row->task));
            for (size_t column = columns.first; column < columns.last && number; column++) {
                uint8_t *cell = &cells[(number - 1) * (size_t)width + column];
                uint8_t next = cell_of(row, batch.to - batch.from);
                if (activity(next) >= activity(*cell))
                    *cell = next;
            }
        }
    }
    batch_free(&batch);
}
