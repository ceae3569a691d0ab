/* The histogram of turns, and their figures by group. */
#pragma once

#include "core/analysis/slow_turns.h"
#include "tui/screen/terminal/pen.h"

void turn_figures_draw_histogram(const struct slow_turns *turns, struct rect area);
void turn_figures_draw_groups(const struct slow_turns *turns, struct rect area);
