/* Tells a new ring of what the program has defined through the public interface. */
#pragma once

#include "probes/protocol/collector_protocol.h"

void custom_announce_profiles(void);
void custom_announce_meters(void);
/* Keys added while sampling was off, or before a fork, count too, though their stacks are not
 * known. */
void custom_announce_keys(void);

static inline bool custom_name_is_valid(const char *name) {
    return name && name[0] && strnlen(name, RING_NAME_BYTES) < RING_NAME_BYTES;
}
