/* What controls.c hands on to the other files of this folder. */
#pragma once

#include "tui/screen/state/viewer.h"

typedef void action_handler(struct viewer *viewer, enum action action);

/* By action; NULL for those of another table. */
extern action_handler *const time_handlers[ACTION_COUNT];
extern action_handler *const filter_handlers[ACTION_COUNT];
action_handler saving_begin, slow_turns_compare, slow_turns_prompt, tags_prompt, tags_next_grouping;
/* Returns false where the gesture is not on a chart. */
bool time_mouse(struct viewer *viewer, const struct mouse *mouse);
