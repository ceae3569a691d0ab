/* The tabs of the views: in one row, in two, or as many around the current one as a row holds. */
#pragma once

#include "tui/screen/state/viewer.h"

/* Both take the tabs' rows off the top of the area. */
void tabs_layout(struct viewer *viewer, struct rect *area);
void tabs_draw(const struct viewer *viewer, struct rect *area);
