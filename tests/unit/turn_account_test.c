#include "tests/unit/fixture.h"

#include "core/base/clock.h"
#include "core/collect/sink/turn_account.h"

#include <stdio.h>

enum { TICK_MS = 250, STEP_MS = 10 };

struct run {
    struct fixture *host;
    struct turn_account account;
    struct turn_output output;
    int64_t now_ms, truth[TOOK_CLASS_COUNT];
    struct interval turn;
};

static void tick(struct run *run) {
    struct batch *batch = &run->host->batch;
    run->account.running.count = 0;
    run->account.last_serial = run->turn.first;
    run->turn.length = run->now_ms * MILLISECOND - run->turn.began;
    if (run->turn.flags & TURN_RUNNING)
        array_push(&run->account.running, run->turn);
    turn_account_settle(&run->account, &run->host->model, fixture_task(run->host, 100), 0,
                        &run->output);
    array_each (held, &run->output.fresh)
        array_push(&batch->samples, held->sample);
    array_append(&batch->samples, run->output.moves.items, run->output.moves.count);
    array_append(&batch->turns, run->output.turns.items, run->output.turns.count);
    fixture_tick(run->host, TICK_MS);
}

static void take_turn(struct run *run, int64_t steps, uint64_t *seed) {
    static const char *const stacks[] = {"main;a", "main;b", "main;c"};
    run->turn = (struct interval){run->turn.first + 1, run->turn.first + 1, TURN_RUNNING,
                                  run->now_ms * MILLISECOND, .cpu = 100 * SECOND};
    for (int64_t step = 0; step < steps; step++) {
        struct sample sample = {.task = fixture_task(run->host, 100),
                                .stack = fixture_stack(run->host, stacks[random_below(seed, 3)]),
                                .track = TRACK_CPU,
                                .count = 1,
                                .value = STEP_MS * MILLISECOND};
        turn_account_add(&run->account, sample, STATE_RUNNING,
                         (struct turn_place){run->turn.first, .in_turn = true});
        if ((run->now_ms += STEP_MS) % TICK_MS == 0)
            tick(run);
    }
    run->turn.flags = 0;
    run->turn.length = steps * STEP_MS * MILLISECOND;
    run->truth[took_class_of(run->turn.length)] += run->turn.length;
    turn_account_note_end(&run->account, run->turn);
}

/* Returns the total, having checked that no row is negative. */
static int64_t tally_by_class(struct run *run, struct range range, int64_t *sums) {
    const struct model *model = &run->host->model;
    struct tally tally = {0};
    int64_t total = 0;
    tally_update(
        &tally, model,
        &(struct tally_key){.measure = {.track = TRACK_CPU}, .range = range, .by_tags = true});
    array_each (row, &tally.rows) {
        name_id took = tags_value(&model->tags, row->tags, names_find(&model->names, TAG_TOOK));
        assert_true(row->value > 0);
        sums[took_class_named(model_text(model, took))] += row->value;
        total += row->value;
    }
    tally_free(&tally);
    return total;
}

TEST(samples_end_up_in_the_class_of_their_turn_and_no_total_waits_for_it) {
    /* The serials wrap round on the way. */
    struct run run = {fixture_host(), .turn.first = UINT32_MAX - 20};
    uint64_t seed = 5;
    for (int turns = 0; turns < 60; turns++)
        take_turn(&run, 1 + (int64_t)random_below(&seed, turns % 10 ? 12 : 1300), &seed);
    int64_t ticked_ms = run.now_ms / TICK_MS * TICK_MS, sums[TOOK_CLASS_COUNT + 1] = {0};
    tick(&run);
    tally_by_class(&run, RANGE_ALL, sums);
    assert_memory_equal(sums, run.truth, sizeof run.truth);
    for (int64_t from = 0; from + 1000 <= ticked_ms; from += TICK_MS)
        assert_int_equal(tally_by_class(&run, (struct range){from, from + 1000}, sums), SECOND);

    struct batch batch = {0};
    size_t records = 0;
    array_each (slice, &run.host->model.history.slices) {
        slice_unpack(*slice, SLICE_TURNS, &batch);
        array_each (turn, &batch.turns) {
            int64_t sampled = 0;
            for (size_t i = 0; i < turn->sample_count; i++)
                sampled += turn->samples[i].value_ns;
            assert_int_equal(sampled, turn->length_ns);
            records += !(turn->flags & TURN_RUNNING);
        }
    }
    assert_int_equal(records, 60);
    tick(&run);
    assert_int_equal(run.account.samples.count + run.account.ended.count, 0);
    batch_free(&batch);
    turn_account_free(&run.account);
    turn_output_free(&run.output);
    fixture_free(run.host);
}

TEST(a_turn_that_never_ends_holds_a_bounded_number_of_samples) {
    struct run run = {fixture_host(), .turn = {1, 1, TURN_RUNNING, .cpu = 100 * SECOND}};
    for (int step = 0; step < 4000; step++) {
        char frames[32];
        snprintf(frames, sizeof frames, "main;f%d", step);
        struct sample sample = {.task = fixture_task(run.host, 100),
                                .stack = fixture_stack(run.host, frames),
                                .track = TRACK_CPU,
                                .value = STEP_MS * MILLISECOND};
        turn_account_add(&run.account, sample, STATE_RUNNING, (struct turn_place){1, true});
        if ((run.now_ms += STEP_MS) % TICK_MS == 0)
            tick(&run);
    }
    assert_in_range(run.account.samples.count, 1, 300);
    int64_t sums[TOOK_CLASS_COUNT + 1] = {0};
    assert_int_equal(tally_by_class(&run, RANGE_ALL, sums), 40 * SECOND);
    assert_int_equal(run.output.turns.items->sample_count, TURN_MAX_SAMPLES);
    assert_int_not_equal(run.output.turns.items->stack, STACK_OTHER);
    turn_account_free(&run.account);
    turn_output_free(&run.output);
    fixture_free(run.host);
}

TEST(a_turn_that_mostly_waits_for_a_cpu_is_told_by_its_work) {
    struct run run = {fixture_host()};
    const struct {
        stack_id stack;
        enum thread_state state;
        int64_t ms;
    } waits[] = {
        {model_named_stack(&run.host->model, FRAME_NAME_NO_STACK), STATE_RUNNABLE, 50},
        {fixture_stack(run.host, "main;naps"), STATE_SLEEP, 40},
        {fixture_stack(run.host, "main;works"), STATE_RUNNABLE, 30},
    };
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        turn_account_add(&run.account,
                         (struct sample){.stack = waits[i].stack,
                                         .track = TRACK_OFFCPU,
                                         .value = waits[i].ms * MILLISECOND},
                         waits[i].state, (struct turn_place){1, .in_turn = true});
    turn_account_note_end(&run.account, (struct interval){1, 1, .length = 120 * MILLISECOND});
    tick(&run);
    assert_int_equal(run.output.turns.items[0].stack, waits[2].stack);
    turn_account_free(&run.account);
    turn_output_free(&run.output);
    fixture_free(run.host);
}
