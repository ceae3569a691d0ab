/* The bottom row: the keys that matter here, or a message, or the prompt. */
#pragma once

#include "tui/screen/state/viewer.h"

/* Takes its row off the area. */
void footer_layout(struct viewer *viewer, struct rect *area);
/* Draw it last: a long message covers the rows above. */
void footer_draw(const struct viewer *viewer, struct rect screen);
