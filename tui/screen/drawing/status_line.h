/* Pieces of the status lines of the views that show a profile. */
#pragma once

#include "tui/screen/state/viewer.h"

/* Such as "  cum 1.20s (40.0%)". */
void status_line_draw_share(const struct selection *selection, const char *label, int64_t value,
                            struct pen *pen);
/* These draw nothing without a baseline, or without a search. */
void status_line_draw_change(const struct selection *selection, int64_t value, int64_t base,
                             struct pen *pen);
void status_line_draw_baseline(const struct selection *selection, struct pen *pen);
void status_line_draw_match(const struct viewer *viewer, int64_t matched, struct pen *pen);
