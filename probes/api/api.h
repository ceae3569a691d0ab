/* What the parts of the public interface share. Not for signal handlers. */
#pragma once

#include "probes/session/session.h"

/* An open-addressed hash set, in mapped memory: malloc is what we are measuring. */
struct key_set {
    uintptr_t *slots; /* 0 is an empty one. */
    size_t count, capacity;
    bool has_zero;
};

struct proftop_profile {
    char name[RING_NAME_BYTES];
    struct key_set keys;
};

/* The lock of the calls that change state. It preserves errno, and is reset in a forked child. */
void api_lock(void);
/* Returns `status`. */
enum proftop_status api_unlock(enum proftop_status status);
void api_forked(void);

bool api_is_custom(const struct proftop_profile *profile);
/* The same profile; or the custom one that has taken its name since it was looked up. */
struct proftop_profile *api_profile_meant(struct proftop_profile *profile);
/* Cancels what proftop_begin began, after a stop or in the child of a fork. */
void api_forget_profile(bool is_forked);

/* Tells a new ring of the custom profiles and their keys, and of the meters. Keys added while
 * sampling was off, or before a fork, count too, though their stacks are not known. */
void api_announce_custom(void);
void api_announce_meters(void);

static inline bool api_name_is_valid(const char *name) {
    return name && name[0] && strnlen(name, RING_NAME_BYTES) < RING_NAME_BYTES;
}
