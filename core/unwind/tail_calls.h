/* Recovers the frames of functions that ended with a jump to one of our hooks. A call to another
 * function than the hook proves that this function ran, and has not returned. */
#pragma once

#include "core/symbols/code_map.h"

enum { TAIL_CALLS_MAX = 4 };

/* Gives the frames, outermost first, that lie between a return address and the hook in `probes`
 * that will return there. They are valid until the next call, and end with 0. */
const frame_id *tail_calls_before(struct code_map *code, uint32_t epoch, uint64_t return_address,
                                  struct binary *probes);
