/* The rows at the top: what is shown and of whom, the tabs, the filters, and what went wrong. */
#pragma once

#include "tui/screen/state/viewer.h"

/* Takes its rows off the area. */
void header_layout(struct viewer *viewer, struct rect *area);
void header_draw(const struct viewer *viewer, struct rect screen);
