/* The analyses behind the Locks and Waits views. */
#include "tests/unit/fixture.h"

#include "core/analysis/locks.h"
#include "core/analysis/stack_summary.h"
#include "core/base/clock.h"

static const struct sample_filter everything;

static tags_id tag_wait(struct fixture *host, const char *state, const char *on,
                        const char *awaits) {
    struct model *model = &host->model;
    tags_id tags =
        tags_union(&model->tags, model_tag(model, TAG_STATE, state), model_tag(model, TAG_ON, on));
    return host->tags = tags_union(&model->tags, tags, model_tag(model, TAG_AWAITS, awaits));
}

static struct thread_row *add_thread(struct fixture *host, int32_t tid, enum thread_state state,
                                     const char *frames) {
    struct thread_row row = {
        .task = fixture_task(host, tid), .state = state, .stack = fixture_stack(host, frames)};
    array_push(&host->batch.threads, row);
    return &array_last(&host->batch.threads);
}

static void assert_wait(const struct fixture *host, const struct wait_summary *wait, const char *on,
                        enum awaited awaited, int64_t time, int64_t threads) {
    assert_string_equal(model_text(&host->model, wait->cause.on), on);
    assert_int_equal(wait->cause.awaited, awaited);
    assert_int_equal(wait->time_ns, time);
    assert_int_equal(wait->threads, threads);
}

TEST(waits_rank_lost_time_before_idle_time) {
    struct fixture *host = fixture_host();
    struct wait_summaries summaries = {0};
    tag_wait(host, "accept", "listen :80", AWAITS_WORK);
    fixture_count(host, TRACK_OFFCPU, 100, "main;serve", 900);
    tag_wait(host, "read", "tcp 10.0.0.7:5432", AWAITS_ANSWER);
    fixture_count(host, TRACK_OFFCPU, 101, "work;query", 30);
    fixture_count(host, TRACK_OFFCPU, 102, "work;query", 30);
    tag_wait(host, "write", "tcp 10.0.0.7:5432", AWAITS_ANSWER);
    fixture_count(host, TRACK_OFFCPU, 101, "work;upload", 10);
    fixture_tick(host, 1000);
    tag_wait(host, "runnable", "tcp 10.0.0.7:5432", AWAITS_ANSWER);
    fixture_count(host, TRACK_OFFCPU, 101, "work;query", 5);
    tag_wait(host, "waiting", "", "");
    fixture_count(host, TRACK_OFFCPU, 102, "work", 500);
    fixture_tick(host, 1000);

    waits_summarize(&summaries, &host->model, RANGE_ALL, &everything, NULL);
    const struct wait_summary *waits = summaries.waits.items;
    assert_int_equal(summaries.waits.count, 4);
    assert_wait(host, &waits[0], "tcp 10.0.0.7:5432", AWAITED_ANSWER, 70, 2);
    assert_wait(host, &waits[1], "", AWAITED_CPU, 5, 1);
    assert_wait(host, &waits[2], "", AWAITED_UNKNOWN, 500, 1);
    assert_wait(host, &waits[3], "listen :80", AWAITED_WORK, 900, 1);
    assert_int_equal(summaries.totals_ns[WAIT_LOST], 75);
    struct stack_share_list stacks = stack_shares_of(&summaries.stacks, waits[0].key);
    assert_int_equal(stacks.count, 2);
    assert_int_equal(stacks.items[0].value, 60);
    assert_int_equal(stacks.items[0].task.tid, 0);
    assert_int_equal(stacks.items[1].task.tid, 101);

    waits_summarize(&summaries, &host->model, (struct range){0, 1000},
                    &(struct sample_filter){.tid = 102}, NULL);
    assert_int_equal(summaries.waits.count, 1);
    assert_wait(host, summaries.waits.items, "tcp 10.0.0.7:5432", AWAITED_ANSWER, 30, 1);
    waits_free(&summaries);
    fixture_free(host);
}

static struct stack_share usual_holder(struct fixture *host, const struct lock_summaries *summaries,
                                       const char *on, const char *function) {
    struct stack_share usual =
        stack_shares_usual(&host->model, stack_shares_of(&summaries->holder_stacks,
                                                         names_find(&host->model.names, on)));
    assert_string_equal(stack_summary_function(&host->model, usual.stack, true), function);
    return usual;
}

TEST(a_locks_usual_holder_is_its_own_and_follows_the_range) {
    struct fixture *host = fixture_host();
    struct lock_summaries summaries = {0};
    host->tags = model_tag(&host->model, TAG_ON, "lock rates");
    fixture_count(host, TRACK_LOCKS, 101, "rates", 100);
    fixture_count(host, TRACK_MUTEX, 100, "main;by_timer;refresh", 30);
    fixture_count(host, TRACK_MUTEX, 100, "main;by_request;refresh", 30);
    fixture_tick(host, 1000);
    fixture_count(host, TRACK_LOCKS, 101, "rates", 50);
    fixture_count(host, TRACK_MUTEX, 102, "work;convert", 40);
    host->tags = model_tag(&host->model, TAG_ON, "lock log");
    fixture_count(host, TRACK_LOCKS, 101, "log", 900);
    fixture_count(host, TRACK_MUTEX, 102, "work;flush", 800);
    fixture_tick(host, 1000);

    locks_summarize(&summaries, &host->model, RANGE_ALL, &(struct sample_filter){.tid = 101});
    assert_string_equal(summaries.locks.items[0].name, "log");
    assert_int_equal(usual_holder(host, &summaries, "lock rates", "refresh").value, 60);
    assert_int_equal(usual_holder(host, &summaries, "lock log", "flush").task.tid, 102);
    locks_summarize(&summaries, &host->model, (struct range){1000, 2000}, &everything);
    assert_int_equal(usual_holder(host, &summaries, "lock rates", "convert").value, 40);
    locks_free(&summaries);
    fixture_free(host);
}

TEST(without_probes_locks_rest_on_samples_and_thread_rows) {
    struct fixture *host = fixture_host();
    struct lock_summaries summaries = {0};
    for (int tick = 0; tick < 3; tick++) {
        tag_wait(host, "semaphore", "semaphore jobs", AWAITS_WORK);
        fixture_count(host, TRACK_OFFCPU, 103, "work;next_job", SECOND);
        tag_wait(host, "lock", "lock rates", AWAITS_ANSWER);
        fixture_count(host, TRACK_OFFCPU, 101, "work;convert", SECOND / 2);
        add_thread(host, 100, STATE_READ, "main;refresh");
        add_thread(host, 102, STATE_RUNNING, "work;audit");
        struct thread_row *waiter = add_thread(host, 101, STATE_LOCK, "work;convert");
        waiter->tags = host->tags;
        waiter->blocked_by = tick < 2 ? 100 : 102;
        fixture_tick(host, 1000);
    }
    locks_summarize(&summaries, &host->model, RANGE_ALL, &everything);
    const struct lock_summary *locks = summaries.locks.items;
    assert_int_equal(locks[0].lost_ns, 3 * SECOND / 2);
    assert_int_equal(locks[0].evidence, LOCK_SAMPLED);
    assert_int_equal(locks[0].holder_tid, 102);
    assert_int_equal(usual_holder(host, &summaries, "lock rates", "refresh").value, 2 * SECOND);
    assert_string_equal(locks[1].name, "semaphore jobs");
    assert_true(locks[1].is_idle && !locks[0].is_idle);
    locks_free(&summaries);
    fixture_free(host);
}

TEST(every_choice_of_lower_bounds_survives_packing) {
    enum { ROWS = 6 };
    struct fixture *host = fixture_host();
    struct batch batch = {0};
    for (unsigned bits = 0; bits < 1 << ROWS; bits++) {
        for (int i = 0; i < ROWS; i++)
            add_thread(host, 100 + i, STATE_SLEEP, "main")->began_earlier = bits >> i & 1;
        assert_true(slice_unpack(fixture_tick(host, 250), SLICE_THREADS, &batch));
        for (int i = 0; i < ROWS; i++)
            assert_int_equal(batch.threads.items[i].began_earlier, bits >> i & 1);
    }
    batch_free(&batch);
    fixture_free(host);
}

TEST(an_exact_pattern_matches_its_name_and_no_longer_one) {
    static const char alphabet[] = "ab \\^$.[]|()*+?{}#<>:-";
    uint64_t seed = 7;
    struct pattern pattern = {0};
    for (int round = 0; round < 500; round++) {
        char name[400] = "";
        size_t length = round % 50 ? (size_t)round % 20 : 300;
        for (size_t i = 0; i < length; i++)
            name[i] = alphabet[(size_t)(random_fraction(&seed) * (sizeof alphabet - 1))];
        assert_true(pattern_set(&pattern, pattern_for_exactly(name).text, &(struct error){0}));
        assert_true(pattern_matches(&pattern, name));
        name[length] = 'a';
        assert_int_equal(pattern_matches(&pattern, name), length > PATTERN_MAX_BYTES);
    }
    pattern_clear(&pattern);
}
