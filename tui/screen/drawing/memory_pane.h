/* The parts of the memory: a table where there is room, else a few lines of running text. */
#pragma once

#include "core/analysis/memory_table.h"
#include "tui/screen/terminal/pen.h"

enum { MEMORY_PANE_LEAST_WIDTH = 40, MEMORY_PANE_FULL_WIDTH = 86 };

struct memory_pane {
    struct memory_table table;
    struct rect area;
    bool is_brief;
};

/* Chooses the form for that much room, and returns the rows that it takes. */
int memory_pane_fit(struct memory_pane *pane, int width, int height);
void memory_pane_draw(const struct memory_pane *pane);
