/* The live screens. Both calls restore the terminal on every way out. */
#pragma once

#include "core/analysis/selection.h"
#include "tui/source/candidates.h"
#include "tui/source/source.h"

/* What the command line asked to see first. */
struct screen_start {
    const char *type, *sample_index, *thread_pattern, *focus, *hide; /* NULL for the defaults. */
    const struct model *base;                                        /* From --base, or NULL. */
    int64_t last_ms;                                                 /* From --last, or 0. */
    enum grouping grouping;
    bool hides_inlined, normalizes;
};

/* Returns when the user quits. */
bool screen_run(struct source *source, const struct screen_start *start, struct error *error);
/* Lets the user choose. Leaves `chosen->pid` at 0 where they quit instead. */
bool screen_pick(struct candidate *chosen, struct error *error);
