/* The live screens. The calls restore the terminal on every way out. */
#pragma once

#include "tui/screen/state/startup.h"
#include "tui/source/candidates.h"

/* Returns when the user quits. */
bool screen_run(struct source *source, const struct screen_start *start, struct error *error);
/* Lets the user choose. Leaves `chosen->pid` at 0 where they quit instead. */
bool screen_pick(struct candidate *chosen, struct error *error);
