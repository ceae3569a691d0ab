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

static bool is_within(const struct busy_turn *turn, struct turn_place place) {
    return turn_place_is_inside(place) && place.serial - turn->first <= turn->last - turn->first;
}

void time_account_note_busy(struct time_account *account, uint32_t serial, int64_t weight) {
    if (!account->busy_turns.count || array_last(&account->busy_turns).first != serial)
        array_push(&account->busy_turns, (struct busy_turn){serial, serial});
    struct busy_turn *turn = &array_last(&account->busy_turns);
    if ((int32_t)(account->place.serial - turn->last) > 0)
        turn->last = account->place.serial;
    turn->entry = (struct time_entry){
        is_within(turn, account->last_cpu_place) ? account->last_cpu_stack : turn->entry.stack,
        STATE_RUNNABLE,
        turn->entry.weight + weight,
        0,
        account->name,
        account->tags,
        account->place};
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

/* Shared among all samples, the wait that made one turn slow would go to the many quick ones. Takes
 * `most` at most, and returns how much; `held` is the part of that which is carried over. */
static int64_t credit_busy_turns(struct time_account *account, const struct settlement *settlement,
                                 int64_t most, int64_t *held, time_entries *credits) {
    enum { MAX_TICKS_HELD = 4 };
    time_entries own = {0};
    int64_t taken = 0;
    array_each (turn, &account->busy_turns) {
        own.count = 0;
        array_each (sample, &account->on_cpu)
            if (is_within(turn, sample->place))
                array_push(&own, *sample);
        int64_t waited = CLAMP(turn->entry.weight - weight_of(&own), 0, most - taken);
        bool is_held = !weight_of(&own) && !turn->entry.stack &&
                       turn->first == settlement->running_serial &&
                       turn->ticks_held++ < MAX_TICKS_HELD;
        turn->entry.weight = is_held ? waited : 0;
        if (is_held) {
            *held += waited;
            taken += waited;
        } else {
            turn->entry.stack = own.count ? array_last(&own).stack : turn->entry.stack;
            struct time_entry fallback = turn->entry;
            fallback.stack = fallback.stack ?: settlement->no_stack;
            taken += share_out(waited, &own, fallback, credits);
        }
    }
    /* The last part of a running turn may have no sample, and need its stack. */
    array_keep(turn, &account->busy_turns,
               turn->entry.weight ||
                   (turn->entry.stack && turn->first == settlement->running_serial));
    array_free(&own);
    return taken;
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
    int64_t held = 0, in_turns = credit_busy_turns(account, settlement, runnable, &held, credits);
    off -= in_turns;
    runnable -= in_turns;
    account->off_credited += in_turns - held;
    account->runnable_credited += in_turns - held;
    /* A thread that was woken and waits for a CPU is still in the call that it blocked in. */
    int64_t seen_preempted = account->seen_running - weight_of(&account->on_cpu) - in_turns;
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
        account->runnable_credited =
            MAX(account->runnable_credited, settlement->runnable_clock - held);
    } else if (settlement->fallback) {
        placed += share_out(off - runnable, &account->parked, likely_wait, credits);
    }
    account->off_credited += placed;
    account->parked.count = account->on_cpu.count = 0;
    /* Polls are few, so their estimate often overshoots the kernel's total. The excess is carried
     * over, since dropping it would favour the parked stacks. */
    account->seen_running = CLAMP(seen_preempted - preempted, -runnable, runnable) + held;
}

void time_account_free(struct time_account *account) {
    array_free(&account->parked);
    array_free(&account->on_cpu);
    array_free(&account->busy_turns);
}
