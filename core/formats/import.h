/* Builds a model from another tool's file or a merge. For one with times, see sample_log.h. */
#pragma once

#include "core/formats/table.h"

typedef ARRAY(frame_id) frame_list;

struct import {
    struct model *model;
    frame_list frames; /* The stack being built, root first. */
    struct map frame_ids;
    size_t too_deep, too_many;
};

/* Interns a frame that has no address. `lines` is outermost function first. */
frame_id import_frame(struct import *import, module_id module, const struct source_line *lines,
                      size_t count);
/* Interns the stack that was built, and starts the next. One too deep keeps its leaf end. */
stack_id import_stack(struct import *import);
/* Gives the measure a track of its own. */
void import_measure(struct profile *profile, struct measure measure, bool is_state);
/* Call it once all stacks are interned. Adds notices of what was over a limit. */
void import_end(struct import *import);
/* Ends a model without a timeline: one profile, and a batch that holds its values. */
void import_finish(struct import *import, const struct profile *profile, struct batch *batch);
/* The same for a table with one column for each measure. */
void import_finish_table(struct import *import, const struct profile *profile,
                         const struct table *table, int64_t milliseconds);
void import_free(struct import *import);
