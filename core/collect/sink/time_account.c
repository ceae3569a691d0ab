#include "core/collect/sink/time_account.h"

#include "core/base/numbers.h"

static void note(time_entries *list, struct time_entry entry) {
    array_each (known, list)
        if (known->stack == entry.stack && known->state == entry.state &&
            known->name == entry.name && known->tags == entry.tags &&
            turn_place_equals(known->place, entry.place)) {
            known->weight += entry.weight;
            known->count += entry.count;
            return;
        }
    array_push(list, entry);
}

static int64_t credit_cpu(struct time_account *account, stack_id stack, int64_t weight) {
    enum { MAX_REMEMBERED = 256 };
    account->cpu_credited += weight;
    account->last_cpu_stack = stack;
    account->last_cpu_tags = account->tags;
    account->last_cpu_place = account->place;
    if (account->on_cpu.count < MAX_REMEMBERED)
        array_push(&account->on_cpu,
                   (struct time_entry){stack, STATE_RUNNABLE, weight, 0, account->name,
                                       account->tags, account->place});
    return weight;
}

int64_t time_account_sample(struct time_account *account, stack_id stack, int64_t cpu_clock) {
    return credit_cpu(account, stack, MAX(cpu_clock - account->cpu_credited, 0));
}

int64_t time_account_young_sample(struct time_account *account, stack_id stack, int64_t cpu_clock,
                                  int64_t tick, struct cpu_balance *balance) {
    int64_t owed = cpu_clock - account->cpu_credited;
    int64_t weight = credit_cpu(account, stack, MAX(CLAMP(tick, owed, owed + tick), 0));
    int64_t refund = CLAMP(-balance->amount, 0, weight / 4);
    balance->amount += refund;
    balance->stack = stack;
    balance->tags = account->tags;
    return weight - refund;
}

void time_account_observe(struct time_account *account, enum thread_state state, stack_id stack,
                          int64_t weight, int64_t count) {
    if (thread_state_wants_cpu(state) && !stack) {
        account->seen_running += weight;
    } else if (state != STATE_UNKNOWN) {
        note(&account->parked, (struct time_entry){stack, state, weight, count, account->name,
                                                   account->tags, account->place});
        /* Of one that was woken, the stack is known but not what it waited on. */
        if (!thread_state_wants_cpu(state) || stack != account->last_parked_stack)
            account->last_parked_tags = account->tags;
        account->last_parked_stack = stack;
    }
}

static int64_t weight_of(const time_entries *list) {
    int64_t total = 0;
    array_each (entry, list)
        total += entry->weight;
    return total;
}

/* Returns what it placed: all, or nothing where there is neither an entry nor a fallback. */
static int64_t share_out(int64_t amount, const time_entries *list, struct time_entry fallback,
                         time_entries *credits) {
    int64_t total = weight_of(list), left = amount;
    if (amount <= 0 || (!total && !fallback.stack))
        return 0;
    if (!total) {
        fallback.weight = amount;
        array_push(credits, fallback);
        return amount;
    }
    array_each (entry, list) {
        struct time_entry credit = *entry;
        credit.weight = total ? rounded((double)left * (double)entry->weight / (double)total) : 0;
        left -= credit.weight;
        total -= entry->weight;
        array_push(credits, credit);
    }
    return amount;
}

/* Polls seldom catch a thread between its wake-up and its turn on a CPU, but the kernel counts that
 * time. This splits it off the waits from `first` on, unless it is too little to be worth the room.
 */
static void split_off_woken(time_entries *credits, size_t first, int64_t woken) {
    enum { NOTABLE_SHARE_DIVISOR = 100 };
    int64_t waits = 0;
    size_t end = credits->count;
    for (size_t i = first; i < end; i++)
        if (thread_state_wants_cpu(credits->items[i].state))
            woken -= credits->items[i].weight;
        else
            waits += credits->items[i].weight;
    for (size_t i = first; i < end && waits && woken > waits / NOTABLE_SHARE_DIVISOR; i++) {
        struct time_entry part = credits->items[i];
        if (thread_state_wants_cpu(part.state))
            continue;
        part.weight = rounded((double)part.weight * (double)woken / (double)waits);
        part.count = 0;
        part.is_woken = true;
        credits->items[i].weight -= part.weight;
        array_push(credits, part);
    }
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
                         time_entries *credits) {
    int64_t off = off_owed(account, settlement),
            unplaced = time_account_unplaced(account, settlement);
    bool was_seen_parked = weight_of(&account->parked);
    /* The kernel counts a wait for a CPU only once it ends. A thread that never blocked has spent
     * all its time off the CPU in such waits, counted yet or not. */
    int64_t runnable = !was_seen_parked && settlement->never_blocked ? off : off - unplaced;
    /* A thread that was woken and waits for a CPU is still in the call that it blocked in. */
    int64_t seen_preempted = account->seen_running - weight_of(&account->on_cpu);
    int64_t preempted = was_seen_parked ? CLAMP(seen_preempted, 0, runnable) : runnable;
    stack_id parked_in = account->last_parked_stack ?: settlement->fallback;
    struct time_entry likely_runnable = {account->last_cpu_stack ?: parked_in, STATE_RUNNABLE,
                                         .tags = account->last_cpu_tags};
    struct time_entry likely_wait = {parked_in, STATE_WAITING, .tags = account->last_parked_tags};
    int64_t placed = share_out(preempted, &account->on_cpu, likely_runnable, credits);
    account->runnable_credited += placed;
    if (was_seen_parked) {
        size_t first = credits->count;
        int64_t woken = runnable - placed;
        placed += share_out(off - placed, &account->parked, (struct time_entry){0}, credits);
        split_off_woken(credits, first, woken);
        account->runnable_credited = MAX(account->runnable_credited, settlement->runnable_clock);
    } else if (settlement->fallback) {
        placed += share_out(off - runnable, &account->parked, likely_wait, credits);
    }
    account->off_credited += placed;
    account->parked.count = account->on_cpu.count = 0;
    /* Polls are few, so their estimate often overshoots the kernel's total. The excess is carried
     * over, since dropping it would favour the parked stacks. */
    account->seen_running = CLAMP(seen_preempted - preempted, -runnable, runnable);
}

void time_account_free(struct time_account *account) {
    array_free(&account->parked);
    array_free(&account->on_cpu);
}
