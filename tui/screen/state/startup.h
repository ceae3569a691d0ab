/* Sets a viewer up, from the command line's flags or after a reconnection, and frees it. */
#pragma once

#include "core/analysis/time_range.h"
#include "tui/screen/state/viewer.h"

/* What the command line asked to see first. */
struct screen_start {
    const char *type, *sample_index, *thread_pattern, *focus, *hide; /* NULL for the defaults. */
    const struct model *base;                                        /* From --base, or NULL. */
    int64_t last_ms;                                                 /* From --last, or 0. */
    struct time_range range;
    const struct tag_filter *tags;
    const char *group_key; /* NULL for none. */
    bool hides_inlined, folds_runtime, shows_interpreter;
    enum scale_choice scale;
};

/* Refuses a range that a program which is only now launched or attached to cannot have. */
bool screen_start_needs_no_history(const struct screen_start *start, struct error *error);

/* Close the viewer even after a failure. */
bool viewer_open(struct viewer *viewer, const struct view *const *views, struct source *source,
                 const struct screen_start *start, struct error *error);
void viewer_close(struct viewer *viewer);
/* Starts afresh with the source's new model, keeping the choices that still make sense. */
void viewer_reconnect(struct viewer *viewer);
