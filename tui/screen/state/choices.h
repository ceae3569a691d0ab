/* How each kind of choice is shown in the header, and how Esc undoes it. */
#pragma once

#include "tui/screen/state/viewer.h"

/* Undoes the latest choice that applies to the current view. Returns false where there is none. */
bool choices_undo(struct viewer *viewer);
/* Forgets those that hold ids or times of a model that has been replaced. */
void choices_drop_model_bound(struct viewer *viewer);
/* Adds nothing for a choice that is plain to see, or that does not apply to the current view. */
void choices_describe(const struct viewer *viewer, const struct choice *choice,
                      struct buffer *text);
