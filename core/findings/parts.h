/* One function's or one target's part of a level. It may keep rising while the whole does not seem
 * to: beside a cache that fills, or buffers and connections that come and go. */
#pragma once

#include "core/findings/levels.h"

struct part {
    struct trend trend; /* Its `last` is that of the whole. */
    struct place place;
    tags_id tags; /* Of descriptors. */
};

/* Finds the fastest part that has a trend. The level is the heap, the mapped or the private memory,
 * the descriptors or the threads. */
bool parts_find_rising(const struct levels *levels, enum level level, double least,
                       struct part *part);
