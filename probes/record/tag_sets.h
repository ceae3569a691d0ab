/* Interns the program's tags, and sets of them, in the shared memory. Lock-free. */
#pragma once

#include "probes/base/state.h"

struct tag_change {
    uint16_t set, tag; /* The tag is 0 where the key was cleared, or there was no room for it. */
};

/* The set with `key` given that value, or cleared for NULL. A NULL key is the span's. */
struct tag_change tag_sets_change(struct turn_area *area, uint16_t set, const char *key,
                                  const char *value);
