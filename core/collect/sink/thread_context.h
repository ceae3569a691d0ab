/* What a thread was in the middle of when it was sampled. */
#pragma once

#include "core/model/tags.h"

#include <stdbool.h>

/* Turns and spans are numbered as they begin. */
struct turn_place {
    uint32_t serial; /* The latest of those that hold the sample. */
    bool in_turn, in_span;
    bool is_estimated; /* Only polls tell of the turn, so unless it is long it has no length. */
};

struct thread_context {
    tags_id tags; /* Its span, and the program's own. */
    struct turn_place place;
};

static inline bool turn_place_is_inside(struct turn_place place) {
    return place.in_turn || place.in_span;
}

static inline bool turn_place_equals(struct turn_place a, struct turn_place b) {
    return a.serial == b.serial && a.in_turn == b.in_turn && a.in_span == b.in_span;
}
