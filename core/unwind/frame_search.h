/* Finds a blocked thread's frame pointer, which /proc does not give, by searching its stack. That
 * also holds dead frames of earlier calls, and a cut stack is better than one through those. */
#pragma once

#include "core/unwind/walk.h"

/* Takes the step for which walk_step returned WALK_NEEDS_FRAME_POINTER. */
enum walk_status frame_search_step(struct walk *walk, const struct rule *rule);
/* The same where the function is only a guess: a frame of fixed size must be where that puts it. */
enum walk_status frame_search_step_by_size(struct walk *walk, const struct rule *rule);
