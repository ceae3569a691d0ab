/* What a process holds now, by key: sampled heap blocks, or the keys of a custom profile. Each
 * change goes into a period as an entry of a state track. */
#pragma once

#include "core/collect/variance.h"

enum { HOLDINGS_MAX = 1 << 22 };

struct holding {
    uint64_t key;
    struct entry entry;
    struct variance variance;
};

struct holdings {
    ARRAY(struct holding) all;
    struct map positions;
    int64_t total;
};

/* Replaces what the key held. Returns false past the limit. */
bool holdings_add_sampled(struct holdings *holdings, uint64_t key, struct entry entry,
                          struct variance variance, struct period *period);

static inline bool holdings_add(struct holdings *holdings, uint64_t key, struct entry entry,
                                struct period *period) {
    return holdings_add_sampled(holdings, key, entry, (struct variance){0}, period);
}

void holdings_remove(struct holdings *holdings, uint64_t key, struct period *period);
/* Removes everything and frees the memory. */
void holdings_release(struct holdings *holdings, struct period *period);

static inline struct entry entry_undone(struct entry entry) {
    entry.count = -entry.count;
    entry.value = -entry.value;
    return entry;
}
