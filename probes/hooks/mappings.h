/* Reports the host's own mappings; the collector keeps the ranges. Safe in a signal handler. */
#pragma once

#include "probes/ring/ring.h"

/* False for the allocator's own, which are the heap and have its profile. */
bool mappings_are_watched(const void *caller);
void mappings_report(void *address, size_t size, uint16_t flags, const void *caller);
/* Begun before the call, since another thread may get the same addresses right after it. */
struct ring_draft mappings_begin_unmapping(const void *address, size_t size, uint16_t flags);
void mappings_end_unmapping(struct ring_draft draft, bool happened);
