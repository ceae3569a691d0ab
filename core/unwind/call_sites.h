/* Lists the calls that can lead to a function, in all the code that a process has mapped. */
#pragma once

#include "core/unwind/link_search.h"
#include "core/unwind/mapped_code.h"

enum { CALL_SITES_MAX = 2048 };

/* For the function around `address`: the calls of it, and of those that jump to it. Calls through
 * pointers are known only in the probes. There are none where there would be too many. */
struct link_candidates call_sites_of(const struct mapped_code *code, uint64_t address,
                                     const struct registers *registers,
                                     uint64_t room[CALL_SITES_MAX]);
