/* Each thread's state over time, as a row of marks along the charts' axis. */
#pragma once

#include "tui/screen/timeline.h"
#include "tui/screen/widgets/pen.h"

/* What tells a thread from all others, even after it is renamed. */
uint64_t strips_key(const struct task *task);
/* `rows` maps keys to row numbers, from 1. `cells` is zeroed, with `width` for each row. */
void strips_read(const struct timeline *timeline, const struct map *rows, int width,
                 uint8_t *cells);
void strips_draw(const struct timeline *timeline, struct rect area, const uint8_t *cells);
void strips_draw_legend(struct pen *pen);
