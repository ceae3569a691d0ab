/* Keeps, for each contended lock, the waiting that no holder has been charged for yet. Nothing here
 * locks or allocates, and all of it is safe in a signal handler. */
#pragma once

#include "probes/state.h"

/* What a lock's own word says. A mutex is marked from its first waiter's coming to its unlock. */
enum lock_mark { LOCK_UNMARKED, LOCK_MARKED, LOCK_TELLS_NOTHING };

static inline struct ledger *ledger_at(const void *lock, unsigned probe) {
    return &image.ledgers[(((uintptr_t)lock * 0x9e3779b97f4a7c15u >> 40) + probe) % LEDGER_COUNT];
}

enum { LEDGER_PROBES = 4 };

/* NULL for a lock that has none. Inline, because each unlock of an rwlock asks. */
static inline struct ledger *ledger_find(const void *lock) {
    for (unsigned probe = 0; probe < LEDGER_PROBES; probe++) {
        const void *owner =
            atomic_load_explicit(&ledger_at(lock, probe)->lock, memory_order_relaxed);
        if (owner == lock || !owner)
            return owner ? ledger_at(lock, probe) : NULL;
    }
    return NULL;
}

/* Counts the calling thread as a waiter. It waits for one lock at a time, so this abandons any
 * earlier wait. */
void ledger_enter(const void *lock, enum lock_mark mark, int64_t now);
void ledger_leave(int64_t now, bool has_lock);
/* For a thread that may be leaving a wait without returning from it: by a jump, or by its end. */
void ledger_abandon(void);
/* At an unlock: returns the waiting that the holder is to blame for, and starts afresh. */
int64_t ledger_release(struct ledger *ledger, enum lock_mark mark, int64_t now);
