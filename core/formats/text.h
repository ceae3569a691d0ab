/* Threads as text for people to read. */
#pragma once

#include "core/analysis/resolver.h"
#include "core/base/buffer.h"

/* One entry of text_write_threads. */
void text_write_thread(const struct model *model, const thread_rows *rows,
                       const struct thread_row *row, int64_t now, enum stack_form form,
                       struct buffer *out);
/* Appends one full entry for each thread, like Go's debug=2. `rows` is in order of pid and tid, and
 * `now` is the model's time that they describe. */
void text_write_threads(const struct model *model, const thread_rows *rows, int64_t now,
                        enum stack_form form, struct buffer *out);
