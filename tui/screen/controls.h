/* What keys and clicks do. The current view has the first say; the rest is the same everywhere. */
#pragma once

#include "tui/screen/viewer.h"

void controls_key(struct viewer *viewer, int key);
void controls_point(struct viewer *viewer, const struct mouse *mouse);

typedef void action_handler(struct viewer *viewer, enum action action);

/* By action; NULL for those of another table. */
extern action_handler *const time_handlers[ACTION_COUNT];
extern action_handler *const filter_handlers[ACTION_COUNT];

/* The function under the cursor, or 0. */
function_id controls_function(const struct viewer *viewer);
/* Opens the callers of a function (ACTION_CALLS), or its place in the flame graph. */
void controls_follow(struct viewer *viewer, function_id function, enum action action);
