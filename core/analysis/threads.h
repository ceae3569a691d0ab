/* The thread table of a range, and who blocks whom in it. */
#pragma once

#include "core/analysis/sample_filter.h"
#include "core/base/buffer.h"

/* One row for each thread in scope that lived in the range, ordered by pid and tid: its state at
 * the end of the range, and its counters over all of it. */
void threads_in_range(const struct model *model, struct range range,
                      const struct sample_filter *filter, thread_rows *rows);
/* The same for the threads alive at `time`, with the counters of the last slice alone. */
void threads_alive_at(const struct model *model, int64_t time, const struct sample_filter *filter,
                      thread_rows *rows);

/* `rows` is in order of pid and tid. Returns NULL where the thread is not there. */
const struct thread_row *threads_find(const thread_rows *rows, int32_t pid, int32_t tid);

/* Looks for threads that each wait for a lock held by the next, and describes the first cycle. */
bool threads_find_deadlock(const struct model *model, const thread_rows *rows, int64_t now,
                           struct buffer *description);
