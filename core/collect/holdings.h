/* What a process holds now, by key: sampled heap blocks, or the keys of a custom profile. Each
 * change goes into a batch as a sample of a state track. */
#pragma once

#include "core/collect/variance.h"

enum { HOLDINGS_MAX = 1 << 22 };

struct holding {
    uint64_t key;
    struct sample sample;
    struct variance variance;
};

struct holdings {
    ARRAY(struct holding) all;
    struct map positions;
    int64_t total;
};

/* Replaces what the key held. Returns false past the limit. */
bool holdings_add_sampled(struct holdings *holdings, uint64_t key, struct sample sample,
                          struct variance variance, struct batch *batch);

static inline bool holdings_add(struct holdings *holdings, uint64_t key, struct sample sample,
                                struct batch *batch) {
    return holdings_add_sampled(holdings, key, sample, (struct variance){0}, batch);
}

void holdings_remove(struct holdings *holdings, uint64_t key, struct batch *batch);
/* Removes everything and frees the memory. */
void holdings_release(struct holdings *holdings, struct batch *batch);

static inline struct sample sample_undone(struct sample sample) {
    sample.count = -sample.count;
    sample.value = -sample.value;
    return sample;
}
