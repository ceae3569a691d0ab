/* Turns a model's stacks into lists of functions, and remembers them. Functions are numbered in a
 * table of their own, so that two models can be compared. */
#pragma once

#include "core/analysis/runtime_frames.h"

typedef name_id function_id;

/* Flags for the functions that a stack is shown with, or without. */
enum stack_form {
    STACK_WHOLE = 0, /* All but an interpreter's own. */
    STACK_NO_INLINED = 1,
    STACK_FOLDED = 2, /* Of each run of runtime functions, only the outermost stays. */
    STACK_WITH_INTERPRETER = 4,
};

static inline enum stack_form stack_form_of(bool hides_inlined, bool folds_runtime,
                                            bool shows_interpreter) {
    return (hides_inlined ? STACK_NO_INLINED : 0) | (folds_runtime ? STACK_FOLDED : 0) |
           (shows_interpreter ? STACK_WITH_INTERPRETER : 0);
}

struct resolved_stack {
    uint32_t offset, depth; /* In `functions`. An offset of 0: not resolved yet. */
};

struct resolver {
    ARRAY(function_id) functions;
    ARRAY(struct resolved_stack) stacks;
    ARRAY(function_id) by_name;
    const struct model *model;
    size_t refined;
    enum stack_form form;
    ARRAY(struct frame_verdict {
        bool is_known;
        line_set runtime;
    }) verdicts; /* By frame, for folding. */
};

/* Forgets what no longer holds. Call it before a run of resolver_resolve. */
void resolver_prepare(struct resolver *resolver, const struct model *model, enum stack_form form);
struct resolved_stack resolver_add(struct resolver *resolver, stack_id stack, struct names *table);
void resolver_free(struct resolver *resolver);

/* May move `functions`. */
static inline struct resolved_stack resolver_resolve(struct resolver *resolver, stack_id stack,
                                                     struct names *table) {
    struct resolved_stack known = resolver->stacks.items[stack];
    return known.offset ? known : resolver_add(resolver, stack, table);
}

struct shown_frame {
    frame_id id;
    line_set lines; /* Never empty. */
};

typedef ARRAY(struct shown_frame) shown_frames;

/* Lists what a form leaves of a stack's frames, root first. */
void resolver_list_frames(const struct model *model, stack_id stack, enum stack_form form,
                          shown_frames *shown);

typedef ARRAY(const struct source_line *) stack_lines;

/* Lists a stack's functions with their places, root first. Valid until the model changes. */
void resolver_list_lines(const struct model *model, stack_id stack, enum stack_form form,
                         stack_lines *lines);
