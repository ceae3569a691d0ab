#include "tests/unit/unit.h"

#include "core/base/clock.h"
#include "core/collect/sink/time_account.h"

enum { COMPUTING = 10, POLLING, SLEEPING, NOWHERE };

#define PERIOD (10 * MILLISECOND)
#define KERNEL_TICK (4 * MILLISECOND)

static int64_t credited_to(const time_entries *credits, stack_id stack) {
    int64_t total = 0;
    array_each (credit, credits)
        total += !stack || credit->stack == stack ? credit->weight : 0;
    return total;
}

TEST(time_account_finds_the_shares_of_a_round_of_any_length) {
    uint64_t seed = 1;
    for (int64_t round = MILLISECOND; round < 4 * SECOND; round *= 3) {
        struct time_account account = {0};
        time_entries credits = {0};
        int64_t length = 400 * SECOND / round * round, cpu = 0;
        for (int64_t slot = 0; slot < length; slot += PERIOD) {
            int64_t now = slot + (int64_t)random_below(&seed, PERIOD), phase = now % round;
            cpu = now / round * (round * 3 / 10) + CLAMP(phase - round * 6 / 10, 0, round * 3 / 10);
            if (phase >= round * 6 / 10 && phase < round * 9 / 10)
                time_account_observe(&account, STATE_RUNNING, STACK_EMPTY, PERIOD, 1);
            else
                time_account_observe(&account, STATE_SLEEP,
                                     phase < round * 6 / 10 ? POLLING : SLEEPING, PERIOD, 1);
            if (slot / PERIOD % 25 == 24)
                time_account_settle(&account, &(struct settlement){now, cpu}, &credits);
        }
        assert_float_equal(percent(credited_to(&credits, POLLING), length), 60, 1);
        assert_float_equal(percent(credited_to(&credits, SLEEPING), length), 10, 1);
        time_account_free(&account);
        array_free(&credits);
    }
}

TEST(time_account_credits_a_starved_thread_once) {
    struct time_account account = {0};
    time_entries credits = {0};
    assert_int_equal(time_account_sample(&account, COMPUTING, PERIOD), PERIOD);
    /* The kernel has not yet booked the wait, and then books all of it. */
    time_account_settle(&account, &(struct settlement){SECOND, PERIOD, 0, true, NOWHERE}, &credits);
    time_account_settle(&account, &(struct settlement){2 * SECOND, PERIOD, 2 * SECOND - PERIOD},
                        &credits);
    assert_int_equal(credited_to(&credits, COMPUTING), 2 * SECOND - PERIOD);
    assert_int_equal(credited_to(&credits, 0), 2 * SECOND - PERIOD);
    time_account_free(&account);
    array_free(&credits);
}

TEST(time_account_takes_back_what_a_sleeper_turns_out_to_have_run) {
    struct time_account account = {0};
    time_entries credits = {0};
    for (int64_t second = 1; second <= 4; second++) {
        time_account_observe(&account, STATE_SLEEP, SLEEPING, SECOND, 1);
        time_account_settle(&account,
                            &(struct settlement){second * SECOND, second < 3 ? 0 : 3 * SECOND / 2},
                            &credits);
    }
    assert_int_equal(credited_to(&credits, SLEEPING), 5 * SECOND / 2);
    time_account_free(&account);
    array_free(&credits);
}

TEST(time_account_gives_both_halves_of_short_threads_their_due) {
    uint64_t seed = 2;
    for (int64_t life = MILLISECOND; life <= 16 * MILLISECOND; life += 5 * MILLISECOND) {
        struct cpu_balance balance = {0};
        int64_t halves[2] = {0}, threads = 20000;
        for (int64_t i = 0; i < threads; i++) {
            struct time_account account = {0};
            for (int64_t at = (int64_t)random_below(&seed, KERNEL_TICK); at < life;
                 at += KERNEL_TICK)
                halves[at >= life / 2] +=
                    time_account_young_sample(&account, COMPUTING, at, KERNEL_TICK, &balance);
            balance.amount += life - account.cpu_credited;
            time_account_free(&account);
        }
        assert_int_equal(halves[0] + halves[1] + balance.amount, threads * life);
        assert_float_equal(percent(halves[0], halves[0] + halves[1]), 50, 3);
    }
}

TEST(time_account_keeps_the_tags_of_one_stack_apart) {
    enum { FAST_PEER = 1, SLOW_PEER };
    struct time_account account = {.tags = FAST_PEER};
    time_entries credits = {0};
    time_account_observe(&account, STATE_POLL, POLLING, SECOND, 1);
    account.tags = SLOW_PEER;
    time_account_observe(&account, STATE_POLL, POLLING, 3 * SECOND, 1);
    time_account_settle(&account, &(struct settlement){4 * SECOND}, &credits);
    /* Time that nothing observed goes to the last wait, with its tags. */
    account.tags = TAGS_NONE;
    time_account_settle(&account, &(struct settlement){6 * SECOND, .fallback = NOWHERE}, &credits);
    int64_t by_tags[SLOW_PEER + 1] = {0};
    array_each (credit, &credits)
        by_tags[credit->tags] += credit->weight;
    assert_int_equal(by_tags[FAST_PEER], SECOND);
    assert_int_equal(by_tags[SLOW_PEER], 5 * SECOND);
    assert_int_equal(credited_to(&credits, POLLING), 6 * SECOND);
    time_account_free(&account);
    array_free(&credits);
}

TEST(time_account_tells_the_run_queue_from_the_wait_before_it) {
    struct time_account account = {0};
    time_entries credits = {0};
    time_account_observe(&account, STATE_POLL, POLLING, 6 * SECOND, 1);
    time_account_observe(&account, STATE_SLEEP, SLEEPING, 3 * SECOND, 1);
    time_account_observe(&account, STATE_RUNNABLE, SLEEPING, SECOND, 1);
    time_account_settle(&account, &(struct settlement){10 * SECOND, 0, 4 * SECOND}, &credits);
    int64_t by_state[STATE_COUNT] = {0};
    array_each (credit, &credits)
        by_state[credit->is_woken ? STATE_RUNNABLE : credit->state] += credit->weight;
    assert_int_equal(by_state[STATE_RUNNABLE], 4 * SECOND);
    assert_int_equal(by_state[STATE_POLL], 4 * SECOND);
    assert_int_equal(by_state[STATE_SLEEP], 2 * SECOND);
    assert_int_equal(credited_to(&credits, POLLING), 6 * SECOND);
    time_account_free(&account);
    array_free(&credits);
}

static int64_t credited_in_turn(const time_entries *credits, uint32_t serial, stack_id stack) {
    int64_t total = 0;
    array_each (credit, credits)
        total += credit->place.serial == serial && credit->stack == stack ? credit->weight : 0;
    return total;
}

static void observe_busy(struct time_account *account, uint32_t serial, int64_t weight) {
    account->place = (struct turn_place){serial, .in_turn = true};
    time_account_observe(account, STATE_RUNNING, STACK_EMPTY, weight, 1);
    time_account_note_busy(account, serial, weight);
}

TEST(time_account_keeps_a_wait_for_a_cpu_in_the_turn_that_it_made_slow) {
    for (int has_sample = 0; has_sample < 2; has_sample++) {
        struct time_account account = {.place = {1, .in_turn = true}};
        time_entries credits = {0};
        /* Quick turns compute for a period and idle for four. Then one gets no CPU for twenty. */
        time_account_sample(&account, COMPUTING, PERIOD);
        time_account_observe(&account, STATE_POLL, POLLING, 4 * PERIOD, 1);
        observe_busy(&account, 2, 20 * PERIOD);
        struct settlement first = {25 * PERIOD, PERIOD, 20 * PERIOD, .no_stack = NOWHERE,
                                   .running_serial = 2};
        time_account_settle(&account, &first, &credits);
        assert_int_equal(credited_to(&credits, 0), 4 * PERIOD);

        int64_t cpu = (1 + has_sample) * PERIOD;
        observe_busy(&account, 2, 4 * PERIOD + cpu);
        if (has_sample)
            time_account_sample(&account, SLEEPING, cpu);
        time_account_observe(&account, STATE_POLL, POLLING, PERIOD, 1);
        struct settlement last = {30 * PERIOD + cpu, cpu, 25 * PERIOD, .no_stack = NOWHERE};
        time_account_settle(&account, &last, &credits);
        assert_int_equal(credited_in_turn(&credits, 2, has_sample ? SLEEPING : NOWHERE),
                         25 * PERIOD);
        assert_int_equal(credited_to(&credits, POLLING), 5 * PERIOD);
        assert_int_equal(credited_to(&credits, 0), 30 * PERIOD);
        time_account_free(&account);
        array_free(&credits);
    }
}

TEST(time_account_gives_the_unsampled_end_of_a_turn_its_last_stack) {
    struct time_account account = {0};
    time_entries credits = {0};
    observe_busy(&account, 2, 10 * PERIOD);
    time_account_sample(&account, SLEEPING, PERIOD);
    struct settlement first = {10 * PERIOD, PERIOD, 9 * PERIOD, .no_stack = NOWHERE,
                               .running_serial = 2};
    time_account_settle(&account, &first, &credits);
    /* The next turn's sample is read before this one's end is known. */
    account.place.serial = 3;
    time_account_sample(&account, COMPUTING, 2 * PERIOD);
    observe_busy(&account, 2, 10 * PERIOD);
    struct settlement last = {21 * PERIOD, 2 * PERIOD, 19 * PERIOD, .no_stack = NOWHERE};
    time_account_settle(&account, &last, &credits);
    assert_int_equal(credited_in_turn(&credits, 2, SLEEPING), 19 * PERIOD);
    time_account_free(&account);
    array_free(&credits);
}
