/* Each thread's state over time, in equal steps along an axis. */
#pragma once

#include "core/model/model.h"

/* A cell holds 0 for no thread, a state plus one, or HISTORY_BUSY plus how much it ran. */
enum { HISTORY_BUSY = 64, HISTORY_BUSY_LEVELS = 8 };

/* `rows` maps a thread_key to a row number, from 1. `cells` is zeroed, `width` for each row. */
void thread_history_read(const struct history *history, struct range axis, const struct map *rows,
                         int width, uint8_t *cells);
