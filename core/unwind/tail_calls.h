/* Recovers the frames of functions that reached a hook by tail calls. If the hook's return address
 * follows a call to another function, that function ran and has not returned. */
#pragma once

#include "core/symbols/code_map.h"

enum { TAIL_CALLS_MAX = 4 };

/* Finds the frames, outermost first, between a return address and the hook in `probes` that will
 * return there, and returns how many. They are valid until the next call. */
size_t tail_calls_before(struct code_map *code, uint32_t epoch, uint64_t return_address,
                         struct binary *probes, const frame_id **frames);
