/* Which time is shown: recent or all, paused or live, the cursor, and the charts' axis. */
#pragma once

#include "core/analysis/time_range.h"
#include "core/base/buffer.h"

struct timeline {
    const struct model *model;
    const struct history *history;
    int64_t start, now; /* `now` stands still while the screen is held. */
    bool is_growing;

    int64_t window; /* How long "recent" is. */
    bool shows_all;
    bool is_reset, is_paused;
    int64_t reset_at;

    /* The chosen range runs from the anchor to the cursor. Both are whole slices. */
    bool has_cursor, is_extending;
    struct range anchor, cursor;

    int64_t zoom; /* The length of the axis; 0 lets it choose. */
    struct range axis;
};

void timeline_init(struct timeline *timeline, const struct model *model, bool is_growing);
/* Moves `now` to the end of history. */
void timeline_catch_up(struct timeline *timeline);
/* Works out the axis. Call it after any change. */
void timeline_update_axis(struct timeline *timeline);

/* What every view shows. */
struct range timeline_range(const struct timeline *timeline);
/* From the start, or the reset, to the end of what is shown. */
struct range timeline_total(const struct timeline *timeline);
void timeline_describe(const struct timeline *timeline, struct buffer *text);
/* As a clock time, exact enough for a point of the range `within`. Without a clock, as "-42s" where
 * there is a present to count back from, else as time since the start. */
void timeline_name_time(const struct timeline *timeline, int64_t time, struct range within,
                        struct buffer *text);
/* "14:02:10 to 14:02:15". */
void timeline_name_range(const struct timeline *timeline, struct range range, struct buffer *text);
/* In few columns: "now", or how far the axis runs from its start, as "+1m". */
void timeline_name_axis_end(const struct timeline *timeline, struct buffer *text);

/* `direction` is -1 or 1. */
void timeline_step(struct timeline *timeline, int direction, bool extends);
/* Puts the cursor on the slices of a range, or on the nearest one. */
void timeline_select(struct timeline *timeline, struct range range, bool extends);
void timeline_zoom(struct timeline *timeline, int direction);
void timeline_next_window(struct timeline *timeline);
/* Drops the cursor. */
void timeline_drop_cursor(struct timeline *timeline);

static inline bool timeline_has_clock(const struct timeline *timeline) {
    return model_has_clock(timeline->model);
}

static inline bool timeline_is_held(const struct timeline *timeline) {
    return timeline->is_paused || timeline->has_cursor;
}
