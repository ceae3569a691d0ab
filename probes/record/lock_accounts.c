#include "probes/record/lock_accounts.h"

/* The low bits of `balance` count the waiters, W. The rest hold S: a waiter subtracts the time when
 * it arrives, and adds the time when it leaves. So W * now + S is the waiting not yet charged to a
 * holder, and one atomic operation updates both. */
enum { WAITER_BITS = 16 };

/* A woken waiter marks the mutex again as soon as it runs. Waiters that have not done so for this
 * long left in some way that we cannot see, such as setcontext. */
enum { VANISHED_AFTER_MS = 100 };

static uint64_t waiters_of(uint64_t balance) {
    return balance & ((1 << WAITER_BITS) - 1);
}

/* Clears the account. Its waiters see that `since` has changed, and do not subtract themselves. */
static void restart(struct lock_account *account, uint64_t balance, int64_t now) {
    if (atomic_compare_exchange_strong(&account->balance, &balance, 0) && waiters_of(balance))
        account->since = now;
}

/* Takes an unused account, or else one that has no waiters now. */
static struct lock_account *open_account(const void *lock, int64_t now) {
    struct lock_account *account = lock_account_find(lock);
    for (unsigned attempt = 0; !account && attempt < 2 * LOCK_ACCOUNT_PROBES; attempt++) {
        struct lock_account *candidate = lock_account_at(lock, attempt % LOCK_ACCOUNT_PROBES);
        const void *owner = candidate->lock;
        uint64_t balance = candidate->balance;
        bool is_available = attempt < LOCK_ACCOUNT_PROBES ? !owner : !waiters_of(balance);
        if (is_available && atomic_compare_exchange_strong(&candidate->lock, &owner, lock)) {
            restart(candidate, balance, now);
            owner = lock;
        }
        account = owner == lock ? candidate : NULL;
    }
    if (account && !account->since)
        atomic_compare_exchange_strong(&account->since, &(int64_t){0}, now);
    return account;
}

static void note_activity(struct lock_account *account, int64_t now) {
    atomic_store_explicit(&account->active_at, now, memory_order_relaxed);
}

/* An unmarked mutex has had no waiter since it was taken. Any balance is then left over from waits
 * that timed out under an earlier holder, or from an earlier lock at this address. */
static void drop_if_stale(struct lock_account *account, enum lock_mark mark, int64_t now) {
    uint64_t balance = account->balance;
    if (mark == LOCK_UNMARKED && balance &&
        (!waiters_of(balance) || now - account->active_at > VANISHED_AFTER_MS * MS))
        restart(account, balance, now);
}

static int64_t settle(struct lock_account *account, int64_t now) {
    uint64_t balance = account->balance, owed;
    do
        owed = ((balance >> WAITER_BITS) + waiters_of(balance) * (uint64_t)now) << WAITER_BITS;
    while ((int64_t)owed > 0 &&
           !atomic_compare_exchange_weak(&account->balance, &balance, balance - owed));
    return (int64_t)owed >> WAITER_BITS;
}

void lock_account_enter(const void *lock, enum lock_mark mark, int64_t now) {
    lock_account_leave(now, false);
    struct lock_account *account = open_account(lock, now);
    if (!account)
        return;
    drop_if_stale(account, mark, now);
    note_activity(account, now);
    self.account_since = account->since;
    account->balance += 1 - ((uint64_t)now << WAITER_BITS);
    self.account = account;
}

void lock_account_leave(int64_t now, bool has_lock) {
    struct lock_account *account = self.account;
    self.account = NULL;
    if (!account || account->since != self.account_since)
        return;
    /* A race with a restart must not take the count below zero. */
    uint64_t balance = account->balance, leaving = ((uint64_t)now << WAITER_BITS) - 1;
    while (waiters_of(balance) &&
           !atomic_compare_exchange_weak(&account->balance, &balance, balance + leaving))
        continue;
    if (!has_lock)
        return;
    note_activity(account, now);
    /* Since the last unlock nobody has held the lock, so nobody is to blame for that time. */
    settle(account, now);
}

void lock_account_abandon(void) {
    if (self.account && !probes_disabled)
        lock_account_leave(kernel_now(), false);
}

int64_t lock_account_release(struct lock_account *account, enum lock_mark mark, int64_t now) {
    drop_if_stale(account, mark, now);
    if (mark == LOCK_MARKED)
        note_activity(account, now);
    return settle(account, now);
}
