#include "probes/ledger.h"

/* The low bits of a ledger's `account` count the waiters, W. The rest hold S, to which a waiter
 * subtracts the time when it comes and adds the time when it goes. So W * now + S is the waiting
 * not yet charged to a holder, and one atomic change keeps both in step. */
enum { WAITER_BITS = 16 };

/* A woken waiter marks the mutex again as soon as it runs. Waiters that have not done so for this
 * long left in some way that we cannot see, such as setcontext. */
enum { VANISHED_AFTER_MS = 100 };

static uint64_t waiters_of(uint64_t account) {
    return account & ((1 << WAITER_BITS) - 1);
}

/* Writes off whatever the ledger holds, and disowns the threads that it counted. */
static void restart(struct ledger *ledger, uint64_t account, int64_t now) {
    if (atomic_compare_exchange_strong(&ledger->account, &account, 0) && waiters_of(account))
        ledger->since = now;
}

/* Takes an unused ledger, or else one that has no waiters now. */
static struct ledger *open_ledger(const void *lock, int64_t now) {
    struct ledger *ledger = ledger_find(lock);
    for (unsigned attempt = 0; !ledger && attempt < 2 * LEDGER_PROBES; attempt++) {
        struct ledger *candidate = ledger_at(lock, attempt % LEDGER_PROBES);
        const void *owner = candidate->lock;
        uint64_t account = candidate->account;
        bool is_available = attempt < LEDGER_PROBES ? !owner : !waiters_of(account);
        if (is_available && atomic_compare_exchange_strong(&candidate->lock, &owner, lock)) {
            restart(candidate, account, now);
            owner = lock;
        }
        ledger = owner == lock ? candidate : NULL;
    }
    if (ledger && !ledger->since)
        atomic_compare_exchange_strong(&ledger->since, &(int64_t){0}, now);
    return ledger;
}

static void note_life(struct ledger *ledger, int64_t now) {
    atomic_store_explicit(&ledger->alive_at, now, memory_order_relaxed);
}

/* An unmarked mutex has had no waiter since it was taken. What waiters that gave up left behind is
 * then another holder's, or that of an earlier lock at this address. */
static void drop_if_stale(struct ledger *ledger, enum lock_mark mark, int64_t now) {
    uint64_t account = ledger->account;
    if (mark == LOCK_UNMARKED && account &&
        (!waiters_of(account) || now - ledger->alive_at > VANISHED_AFTER_MS * MS))
        restart(ledger, account, now);
}

static int64_t settle(struct ledger *ledger, int64_t now) {
    uint64_t account = ledger->account, owed;
    do
        owed = ((account >> WAITER_BITS) + waiters_of(account) * (uint64_t)now) << WAITER_BITS;
    while ((int64_t)owed > 0 &&
           !atomic_compare_exchange_weak(&ledger->account, &account, account - owed));
    return (int64_t)owed >> WAITER_BITS;
}

void ledger_enter(const void *lock, enum lock_mark mark, int64_t now) {
    ledger_leave(now, false);
    struct ledger *ledger = open_ledger(lock, now);
    if (!ledger)
        return;
    drop_if_stale(ledger, mark, now);
    note_life(ledger, now);
    self.ledger_since = ledger->since;
    ledger->account += 1 - ((uint64_t)now << WAITER_BITS);
    self.ledger = ledger;
}

void ledger_leave(int64_t now, bool has_lock) {
    struct ledger *ledger = self.ledger;
    self.ledger = NULL;
    if (!ledger || ledger->since != self.ledger_since)
        return;
    /* A race with a restart must not take the count below zero. */
    uint64_t account = ledger->account, leaving = ((uint64_t)now << WAITER_BITS) - 1;
    while (waiters_of(account) &&
           !atomic_compare_exchange_weak(&ledger->account, &account, account + leaving))
        continue;
    if (!has_lock)
        return;
    note_life(ledger, now);
    /* Since the last unlock nobody has held the lock, so nobody is to blame for that time. */
    settle(ledger, now);
}

void ledger_abandon(void) {
    if (self.ledger && !muted)
        ledger_leave(kernel_now(), false);
}

int64_t ledger_release(struct ledger *ledger, enum lock_mark mark, int64_t now) {
    drop_if_stale(ledger, mark, now);
    if (mark == LOCK_MARKED)
        note_life(ledger, now);
    return settle(ledger, now);
}
