/* Whose descriptors are being looked at, and at what expense. */
#pragma once

#include "core/collect/state/process.h"
#include "core/collect/targets/budget.h"

/* Two, so that a long search does not hold up the naming of sockets. */
struct budgets {
    struct budget tables;   /* Of sockets and of file locks. */
    struct budget searches; /* Of other processes' descriptors. */
};

struct lookup {
    const struct process *process;
    pid_t task; /* A live thread of it, as /proc numbers it. */
    struct budgets *budgets;
    bool is_waited_on; /* That thread waits on the descriptor itself. */
    bool wants_state;  /* A socket's state is to be recent, and not just its addresses. */
    const struct budget *waiting_for; /* Set where it put off part of the answer. */
};

static inline bool lookup_may_spend(struct lookup *lookup, const struct budget *budget) {
    bool is_allowed = budget_allows(budget);
    lookup->waiting_for = is_allowed ? lookup->waiting_for : budget;
    return is_allowed;
}
