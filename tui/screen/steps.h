/* The filters and jumps that are in force, in the order that Esc takes them back. */
#pragma once

#include "core/base/buffer.h"
#include "tui/screen/views/view.h"

enum step_kind {
    STEP_FIRST_PATTERN, /* One for each enum pattern_id. */
    STEP_JUMP = STEP_FIRST_PATTERN + PATTERN_COUNT,
    STEP_CURSOR,
    STEP_BASELINE,
    STEP_BASE_FILE,
    STEP_THREAD,
    STEP_PROCESS,
    STEP_IDLE,
    STEP_GROUPING,
    STEP_NO_INLINED,
    STEP_INVERTED,
    STEP_ZOOM,
    STEP_THRESHOLD,
    STEP_STACK_PANE,
    STEP_KIND_COUNT,
};

struct step {
    enum step_kind kind;
    /* Where a jump came from: */
    enum view_id view;
    function_id function;
    const struct profile *profile;
    size_t measure;
};

static inline enum step_kind step_of_pattern(enum pattern_id id) {
    return (enum step_kind)(STEP_FIRST_PATTERN + id);
}

bool steps_has(const struct viewer *viewer, enum step_kind kind);
/* Makes it the latest step, or forgets it. The choice itself is the caller's to change. */
void steps_set(struct viewer *viewer, enum step_kind kind, bool is_on);
/* Undoes the latest step that bears on the current view. Returns false where there is none. */
bool steps_take_back(struct viewer *viewer);
void steps_drop_model_bound(struct viewer *viewer);
/* Adds nothing for a step that is plain to see, or that does not bear on the current view. */
void steps_describe(const struct viewer *viewer, const struct step *step, struct buffer *text);
