#include "tests/unit/unit.h"

#include "probes/record/lock_accounts.h"

enum { WAITERS = 6 };

static const int lock;

/* One thread plays all the waiters, each with its own copy of the thread's state. */
static void enter_as(struct thread_state *waiter, int64_t now) {
    self.account = NULL;
    lock_account_enter(&lock, LOCK_MARKED, now);
    *waiter = self;
}

static void leave_as(struct thread_state *waiter, int64_t now, bool has_lock) {
    self = *waiter;
    lock_account_leave(now, has_lock);
    *waiter = self;
}

static int64_t unlock(enum lock_mark mark, int64_t now) {
    return lock_account_release(lock_account_find(&lock), mark, now);
}

TEST(probes_lock_holder_is_charged_the_waiting_since_the_last_unlock) {
    struct thread_state waiters[WAITERS] = {0};
    uint64_t seed = 1;
    /* The clock passes 2^48, where the account's own sum wraps. */
    int64_t now = (INT64_C(1) << 48) - 1000 * MS, waited = 0;
    memset(image.lock_accounts, 0, sizeof image.lock_accounts);
    enter_as(&waiters[0], now);
    for (int step = 0; step < 10000; step++) {
        int64_t passed = (int64_t)random_below(&seed, MS);
        now += passed;
        for (int i = 0; i < WAITERS; i++)
            waited += waiters[i].account ? passed : 0;
        size_t actor = random_below(&seed, WAITERS + 1);
        if (actor == WAITERS) {
            assert_int_equal(unlock(LOCK_MARKED, now), waited);
            waited = 0;
        } else if (waiters[actor].account) {
            leave_as(&waiters[actor], now, false);
        } else {
            enter_as(&waiters[actor], now);
        }
    }
    self.account = NULL;
}

TEST(probes_lock_waiters_that_vanished_are_charged_to_nobody) {
    struct thread_state lost, later;
    memset(image.lock_accounts, 0, sizeof image.lock_accounts);
    assert_null(lock_account_find(&lock));
    enter_as(&lost, 1000 * MS);
    assert_int_equal(unlock(LOCK_UNMARKED, 1200 * MS), 0);
    enter_as(&later, 1300 * MS);
    /* It comes back after all, and must not take the later waiter off the account. */
    leave_as(&lost, 1310 * MS, false);
    assert_int_equal(unlock(LOCK_MARKED, 1320 * MS), 20 * MS);
}
