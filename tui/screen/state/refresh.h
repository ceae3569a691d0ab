/* Brings all that follows from the model and the choices up to date, for the current view. */
#pragma once

#include "tui/screen/state/viewer.h"

void viewer_refresh(struct viewer *viewer);
