/* What is live in a process, by key: sampled heap blocks, or the keys of a custom profile. Each
 * change goes into a batch as a sample of a state track. */
#pragma once

#include "core/collect/sink/variance.h"

enum { LIVE_SET_MAX = 1 << 22 };

struct live_entry {
    uint64_t key;
    struct sample sample;
    struct variance variance;
};

struct live_set {
    ARRAY(struct live_entry) all;
    struct map positions;
    int64_t total;
};

/* Replaces the key's earlier entry. Returns false past the limit. */
bool live_set_add(struct live_set *set, struct live_entry entry, struct batch *batch);
void live_set_remove(struct live_set *set, uint64_t key, struct batch *batch);
/* Removes everything and frees the memory. */
void live_set_release(struct live_set *set, struct batch *batch);
