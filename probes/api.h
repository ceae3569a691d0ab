/* What the parts of the public interface share. */
#pragma once

#include "probes/protocol/collector_protocol.h"

#pragma GCC visibility push(default)
#include "probes/proftop.h"
#pragma GCC visibility pop

/* A set of any keys, in memory of its own: the host's allocator is what we are measuring. */
struct key_set {
    uintptr_t *slots; /* 0 is an empty one. */
    size_t count, capacity;
    bool has_zero;
};

struct proftop_profile {
    char name[RING_NAME_BYTES];
    struct key_set keys;
};

/* One lock for the calls that change things. It keeps errno, and does not outlive a fork. */
void api_lock(void);
/* Returns `status`. */
enum proftop_status api_unlock(enum proftop_status status);
void api_forked(void);

bool api_is_custom(const struct proftop_profile *profile);
/* After a stop, or in the child of a fork, a profile that was begun is not under way. */
void api_forget_profile(bool is_forked);
