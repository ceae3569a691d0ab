/* Finds a blocked thread's frame pointer, which /proc does not give, by searching its stack. That
 * also holds dead frames of earlier calls, and a cut stack is better than one through those. */
#pragma once

#include "core/unwind/walk.h"

/* Takes the step for which walk_step returned WALK_NEEDS_FRAME_POINTER. */
enum walk_status frame_search_step(struct walk *walk, const struct rule *rule);
