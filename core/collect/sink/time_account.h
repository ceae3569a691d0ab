/* Shares out one thread's time among its stacks. Samples and observations give the proportions, and
 * the kernel's counters the totals; what cannot be placed yet is carried over. To credit time is to
 * give it to a stack; to settle is to credit all that is due. No live process is needed. */
#pragma once

#include "core/collect/sink/thread_context.h"
#include "core/model/batch.h"

struct time_entry {
    stack_id stack;
    enum thread_state state;
    int64_t weight, count;
    name_id name; /* The thread's, at the time. */
    tags_id tags;
    struct turn_place place;
    bool is_woken; /* Of a credit: whatever `state` says, this part was spent waiting for a CPU. */
};

typedef ARRAY(struct time_entry) time_entries;

/* The time for which polls found a thread wanting a CPU inside one long turn. */
struct busy_turn {
    uint32_t first, last; /* Serials. */
    struct time_entry entry;
    unsigned ticks_held;
};

struct time_account {
    name_id name; /* With `tags` and `place`, what new entries carry. */
    tags_id tags;
    struct turn_place place;
    int64_t born, cpu_at_birth;
    int64_t cpu_credited;      /* How far, on the thread's CPU clock. */
    int64_t off_credited;      /* How much time off the CPU, since `born`. */
    int64_t runnable_credited; /* How far, on the kernel's count of run-queue time. */
    stack_id last_cpu_stack, last_parked_stack;
    tags_id last_cpu_tags, last_parked_tags;
    struct turn_place last_cpu_place;
    /* Since the last settlement: */
    time_entries parked, on_cpu;
    int64_t seen_running;
    ARRAY(struct busy_turn) busy_turns;
};

/* The CPU time that short threads of one kind have used, less that credited; may be negative. */
struct cpu_balance {
    int64_t amount;
    stack_id stack; /* With `tags`, their latest sample's. */
    tags_id tags;
};

/* A sample stands for the CPU time since the last. Returns that. */
int64_t time_account_sample(struct time_account *account, stack_id stack, int64_t cpu_clock);
/* A young thread is sampled at every kernel tick, and may end before the next, so its sample stands
 * for a whole tick, less up to a quarter while the balance is negative. */
int64_t time_account_young_sample(struct time_account *account, stack_id stack, int64_t cpu_clock,
                                  int64_t tick, struct cpu_balance *balance);

/* Notes that the thread was seen in a state, for `weight` of time. One that wants a CPU has a stack
 * only if it was woken, and so is still in the call that it blocked in. */
void time_account_observe(struct time_account *account, enum thread_state state, stack_id stack,
                          int64_t weight, int64_t count);

/* Notes that time which was observed as running, with no stack, lay in the long turn `serial`. What
 * the turn's samples do not cover of it was a wait for a CPU, and is credited inside that turn. */
void time_account_note_busy(struct time_account *account, uint32_t serial, int64_t weight);

struct settlement {
    int64_t now, cpu_clock, runnable_clock;
    /* For time off the CPU that no observation explains: true where the thread is known not to have
     * blocked; and where to put it otherwise, or STACK_EMPTY to carry it over. */
    bool never_blocked;
    stack_id fallback;
    /* A long turn's wait for a CPU goes to `no_stack` if the turn has no sample. That of the turn
     * `running_serial` is carried over for a while, since one may yet come. */
    stack_id no_stack;
    uint32_t running_serial;
};

/* The time off the CPU that has not been credited, less that spent waiting for one. */
int64_t time_account_unplaced(const struct time_account *account,
                              const struct settlement *settlement);
/* Appends to `credits` the time off the CPU since the last settlement, in `weight`. */
void time_account_settle(struct time_account *account, const struct settlement *settlement,
                         time_entries *credits);
void time_account_free(struct time_account *account);
