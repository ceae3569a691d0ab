/* Finds the caller of a blocked function that left its return address in the link register, which
 * /proc does not give. That address is nowhere on the stack, so each call that can lead to the
 * function is tried against the frames above it. Where those leave a doubt, the stack is cut. */
#pragma once

#include "core/unwind/walk.h"

struct link_candidates {
    const uint64_t *return_addresses;
    size_t count;
    bool is_complete;   /* No other binary can have a pointer to the function. */
    bool is_pointed_to; /* One is seen to have, so the true call may not be among these. */
};

/* How much is known of the frame that the search stepped to. Its callers are certain. */
enum link_certainty { KNOWS_CALL, KNOWS_FUNCTION, KNOWS_ONLY_FRAME };

/* Takes the step for which walk_step returned WALK_NEEDS_LINK. */
enum walk_status link_search_step(struct walk *walk, const struct rule *rule,
                                  const struct link_candidates *candidates,
                                  enum link_certainty *certainty);
