/* What keys and clicks do. The current view has the first say; the rest is the same everywhere. */
#pragma once

#include "tui/screen/state/viewer.h"

void controls_key(struct viewer *viewer, int key);
void controls_mouse(struct viewer *viewer, const struct mouse *mouse);
