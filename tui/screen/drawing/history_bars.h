/* The HISTORY column: each thread's state over time, along the charts' axis. */
#pragma once

#include "tui/screen/terminal/pen.h"
#include "tui/screen/widgets/timeline.h"

/* `cells` comes from thread_history_read. */
void history_bars_draw(const struct timeline *timeline, struct rect area, const uint8_t *cells);
void history_bars_draw_legend(struct pen *pen);
