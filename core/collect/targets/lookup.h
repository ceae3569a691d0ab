/* Whose descriptors are being looked at, and at what expense. */
#pragma once

#include "core/collect/state/process.h"
#include "core/collect/targets/budget.h"

struct lookup {
    const struct process *process;
    pid_t task;            /* A live thread of it, as /proc numbers it. */
    struct budget *budget; /* Pays for reading tables, and for searching other processes. */
    bool is_waited_on;     /* That thread waits on the descriptor itself. See socket_copy.h. */
    bool wants_state;      /* A socket's state is to be recent, and not just its addresses. */
    bool is_pending;       /* Set where the budget put off part of the answer. */
};

static inline bool lookup_may_spend(struct lookup *lookup) {
    bool is_allowed = budget_allows(lookup->budget);
    lookup->is_pending |= !is_allowed;
    return is_allowed;
}
