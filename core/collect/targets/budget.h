/* Keeps costly look-ups to a share of a core. One may overdraw; the next then waits for longer. */
#pragma once

#include "core/base/clock.h"
#include "core/base/numbers.h"

#include <stdbool.h>

/* What may be spent at once after a quiet time, so that the first answers come without delay. */
#define BUDGET_BURST (40 * MILLISECOND)

struct budget {
    int64_t divisor;    /* It earns one part in this many of the time that passes. */
    int64_t paid_until; /* When all that was spent will have been earned. */
};

static inline bool budget_allows(const struct budget *budget) {
    return budget->paid_until - clock_now() < BUDGET_BURST * budget->divisor;
}

/* Our own CPU time: on a loaded machine, a wait for a CPU is not a cost. */
static inline int64_t budget_clock(void) {
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/* Charges the time since `began`, a reading of budget_clock. */
static inline void budget_charge(struct budget *budget, int64_t began) {
    int64_t now = clock_now(), cost = budget_clock() - began;
    budget->paid_until = MAX(budget->paid_until, now) + cost * budget->divisor;
}
