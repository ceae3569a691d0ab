/* What a stack comes to in one table cell, and whether a search finds it. */
#pragma once

#include "core/analysis/pattern.h"
#include "core/analysis/runtime_frames.h"

/* The innermost function; or, with `skips_system`, the innermost that says something: the program's
 * own before a library's, and neither the runtime's nor a helper such as pause_ms. */
const char *stack_summary_function(const struct model *model, stack_id stack, bool skips_system);
bool stack_summary_matches(const struct model *model, stack_id stack,
                           const struct pattern *pattern);

/* Summaries of stacks that are shown together. Those that would read the same go on outward, to the
 * function at which they part. Zero it, add the stacks, tell them apart, and get each. */
struct stack_summaries {
    bool compares_lines; /* Calls from two lines of one function differ. */
    struct map positions;
    ARRAY(struct stack_summary) all;
};

void stack_summaries_add(struct stack_summaries *summaries, const struct model *model,
                         stack_id stack);
void stack_summaries_tell_apart(struct stack_summaries *summaries);
/* It has a line only where another stack's has the same function at another. A stack that was not
 * added gets its summary alone. */
struct source_line stack_summaries_get(struct stack_summaries *summaries, const struct model *model,
                                       stack_id stack);
void stack_summaries_free(struct stack_summaries *summaries);
