/* Answers a walk's callbacks from the binaries that a process has mapped. */
#pragma once

#include "core/symbols/code_map.h"
#include "core/unwind/walk.h"

/* The callbacks' context. */
struct mapped_code {
    struct code_map *map;
    uint32_t epoch;
};

extern const struct walk_callbacks mapped_code_callbacks;
