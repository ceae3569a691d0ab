/* Builds a flat model: one profile with no timeline, as other tools' files and merges give. */
#pragma once

#include "core/formats/table.h"

typedef ARRAY(frame_id) frame_list;

struct import {
    struct model *model;
    frame_list frames; /* The stack being built, root first. */
    size_t too_deep, too_many;
};

/* Interns the stack that was built, and starts the next. One too deep keeps its leaf end. */
stack_id import_stack(struct import *import);
/* Gives the measure a track of its own. */
void import_measure(struct profile *profile, struct measure measure, bool is_state);
/* Adds the profile, a batch that holds its values, and notices of what was over a limit. */
void import_finish(struct import *import, const struct profile *profile, struct batch *batch);
/* The same for a table with one column for each measure. */
void import_finish_table(struct import *import, const struct profile *profile,
                         const struct table *table, int64_t milliseconds);
void import_free(struct import *import);
