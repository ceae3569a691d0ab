#include "core/collect/time_account.h"

#include "core/base/numbers.h"

static void note(sightings *list, struct sighting sighting) {
    array_each (known, list)
        if (known->stack == sighting.stack && known->state == sighting.state &&
            known->name == sighting.name) {
            known->weight += sighting.weight;
            known->count += sighting.count;
            return;
        }
    array_push(list, sighting);
}

static int64_t credit_cpu(struct time_account *account, stack_id stack, int64_t weight) {
    enum { MAX_REMEMBERED = 256 };
    account->cpu_credited += weight;
    account->last_cpu_stack = stack;
    if (account->on_cpu.count < MAX_REMEMBERED)
        array_push(&account->on_cpu,
                   (struct sighting){stack, STATE_RUNNABLE, weight, 0, account->name});
    return weight;
}

int64_t time_account_sample(struct time_account *account, stack_id stack, int64_t cpu_clock) {
    return credit_cpu(account, stack, MAX(cpu_clock - account->cpu_credited, 0));
}

int64_t time_account_young_sample(struct time_account *account, stack_id stack, int64_t cpu_clock,
                                  int64_t tick, struct cpu_debt *debt) {
    int64_t owed = cpu_clock - account->cpu_credited;
    int64_t weight = credit_cpu(account, stack, MAX(CLAMP(tick, owed, owed + tick), 0));
    int64_t refund = CLAMP(-debt->amount, 0, weight / 4);
    debt->amount += refund;
    debt->stack = stack;
    return weight - refund;
}

void time_account_see(struct time_account *account, enum thread_state state, stack_id stack,
                      int64_t weight, int64_t count) {
    if (thread_state_wants_cpu(state) && !stack) {
        account->seen_running += weight;
    } else if (state != STATE_UNKNOWN) {
        note(&account->parked, (struct sighting){stack, state, weight, count, account->name});
        account->last_parked_stack = stack;
    }
}

static int64_t weight_of(const sightings *list) {
    int64_t total = 0;
    array_each (sighting, list)
        total += sighting->weight;
    return total;
}

/* Returns what it placed: all, or nothing where there is neither a sighting nor a fallback. */
static int64_t share_out(int64_t amount, const sightings *list, struct sighting fallback,
                         sightings *credits) {
    int64_t total = weight_of(list), left = amount;
    if (amount <= 0 || (!total && !fallback.stack))
        return 0;
    if (!total) {
        fallback.weight = amount;
        array_push(credits, fallback);
        return amount;
    }
    array_each (sighting, list) {
        struct sighting credit = *sighting;
        credit.weight =
            total ? rounded((double)left * (double)sighting->weight / (double)total) : 0;
        left -= credit.weight;
        total -= sighting->weight;
        array_push(credits, credit);
    }
    return amount;
}

static int64_t off_owed(const struct time_account *account, const struct settlement *settlement) {
    return MAX(settlement->now - account->born - (settlement->cpu_clock - account->cpu_at_birth) -
                   account->off_credited,
               0);
}

int64_t time_account_unplaced(const struct time_account *account,
                              const struct settlement *settlement) {
    return MAX(off_owed(account, settlement) -
                   MAX(settlement->runnable_clock - account->runnable_credited, 0),
               0);
}

void time_account_settle(struct time_account *account, const struct settlement *settlement,
                         sightings *credits) {
    int64_t off = off_owed(account, settlement),
            unplaced = time_account_unplaced(account, settlement);
    bool was_seen_parked = weight_of(&account->parked);
    /* The kernel books a wait for a CPU only when it ends, so a starved thread's is taken on trust.
     */
    int64_t runnable = !was_seen_parked && settlement->never_blocked ? off : off - unplaced;
    /* A thread that was woken and waits for a CPU is still in the call that it blocked in. */
    int64_t seen_preempted = account->seen_running - weight_of(&account->on_cpu);
    int64_t preempted = was_seen_parked ? CLAMP(seen_preempted, 0, runnable) : runnable;
    stack_id running_in = account->last_cpu_stack ?: account->last_parked_stack ?: settlement->fallback;
    int64_t placed = share_out(preempted, &account->on_cpu,
                               (struct sighting){running_in, STATE_RUNNABLE}, credits);
    account->runnable_credited += placed;
    if (was_seen_parked) {
        placed += share_out(off - placed, &account->parked, (struct sighting){0}, credits);
        account->runnable_credited = MAX(account->runnable_credited, settlement->runnable_clock);
    } else if (settlement->fallback) {
        placed += share_out(
            off - runnable, &account->parked,
            (struct sighting){account->last_parked_stack ?: settlement->fallback, STATE_WAITING},
            credits);
    }
    account->off_credited += placed;
    account->parked.count = account->on_cpu.count = 0;
    /* Looks are few, so they often overshoot; dropping that would favour the parked stacks. */
    account->seen_running = CLAMP(seen_preempted - preempted, -runnable, runnable);
}

void time_account_free(struct time_account *account) {
    array_free(&account->parked);
    array_free(&account->on_cpu);
}
