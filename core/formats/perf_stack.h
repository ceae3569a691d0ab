/* Builds a stack from perf's frames, which come leaf first and have a line for each function that
 * was inlined. */
#pragma once

#include "core/formats/import.h"
#include "core/formats/perf_line.h"

struct perf_stack_entry {
    uint64_t address;
    struct source_line line;
    module_id module;
    bool is_inlined;
};

struct perf_stack {
    ARRAY(struct perf_stack_entry) entries;
    struct map modules; /* By the name of their file. */
};

void perf_stack_add(struct perf_stack *stack, struct model *model, const struct perf_frame *frame);
/* Applies to the frame that was added last. */
void perf_stack_set_source(struct perf_stack *stack, struct model *model,
                           const struct perf_source *source);
/* Interns the stack, and starts the next. */
stack_id perf_stack_finish(struct perf_stack *stack, struct import *import);
void perf_stack_free(struct perf_stack *stack);
