/* Turns a model's stacks into lists of functions, and remembers them. Functions are numbered in a
 * table of their own, so that two models can be compared. */
#pragma once

#include "core/model/model.h"

typedef name_id function_id;

struct resolved_stack {
    uint32_t offset, depth; /* In `functions`. An offset of 0: not resolved yet. */
};

struct resolver {
    ARRAY(function_id) functions;
    ARRAY(struct resolved_stack) stacks;
    ARRAY(function_id) by_name;
    const struct model *model;
    size_t refined;
    bool hides_inlined;
};

/* Forgets what no longer holds. Call it before a run of resolver_resolve. */
void resolver_prepare(struct resolver *resolver, const struct model *model, bool hides_inlined);
/* May move `functions`. */
struct resolved_stack resolver_resolve(struct resolver *resolver, stack_id stack,
                                       struct names *table);
void resolver_free(struct resolver *resolver);

typedef ARRAY(const struct source_line *) stack_lines;

/* Lists a stack's functions with their places, root first. Valid until the model changes. */
void resolver_list_lines(const struct model *model, stack_id stack, bool hides_inlined,
                         stack_lines *lines);
