/* Keeps, for each contended lock, the waiting time that no holder has been charged for yet.
 * Lock-free, and safe in a signal handler. */
#pragma once

#include "probes/base/state.h"

/* Whether the lock word shows waiters. A mutex's does from the first wait until its unlock. */
enum lock_mark { LOCK_UNMARKED, LOCK_MARKED, LOCK_MARK_UNKNOWN };

static inline struct lock_account *lock_account_at(const void *lock, unsigned probe) {
    return &image.lock_accounts[(((uintptr_t)lock * 0x9e3779b97f4a7c15u >> 40) + probe) %
                                LOCK_ACCOUNT_COUNT];
}

enum { LOCK_ACCOUNT_PROBES = 4 };

/* NULL for a lock that has none. Inline, because each unlock of an rwlock asks. */
static inline struct lock_account *lock_account_find(const void *lock) {
    for (unsigned probe = 0; probe < LOCK_ACCOUNT_PROBES; probe++) {
        const void *owner =
            atomic_load_explicit(&lock_account_at(lock, probe)->lock, memory_order_relaxed);
        if (owner == lock || !owner)
            return owner ? lock_account_at(lock, probe) : NULL;
    }
    return NULL;
}

/* Counts the calling thread as a waiter. It waits for one lock at a time, so this abandons any
 * earlier wait. */
void lock_account_enter(const void *lock, enum lock_mark mark, int64_t now);
void lock_account_leave(int64_t now, bool has_lock);
/* For a thread that may be leaving a wait without returning from it: by a jump, or by its end. */
void lock_account_abandon(void);
/* At an unlock: returns the waiting time to charge to the holder, and clears it. */
int64_t lock_account_release(struct lock_account *account, enum lock_mark mark, int64_t now);
