/* The rules of `proftop why`, each on a made-up fault and on its healthy look-alike. */
#include "tests/unit/fixture.h"

#include "core/base/clock.h"
#include "core/base/json.h"
#include "core/findings/telling.h"
#include "core/model/traffic.h"

#include <math.h>

enum { MIB = 1 << 20, OTHER_PID = 500 };

/* One thread's second. From OTHER_PID on, each tid is a process of its own. */
struct act {
    int32_t tid;
    const char *name, *frames;
    enum thread_state state; /* With the next two, what it does when it is not on the CPU. */
    const char *on, *awaits;
    double cpu, ready, for_clients; /* Shares of the second. */
    int64_t wakes, faults, turns;
    int32_t holder;
    bool is_stuck;
    const char *traffic;
};

static tags_id tags_of(struct model *model, enum thread_state state, const char *on,
                       const char *awaits) {
    tags_id tags = model_tag(model, TAG_STATE, thread_state_name(state));
    tags = tags_union(&model->tags, tags, model_tag(model, TAG_ON, on ?: ""));
    return tags_union(&model->tags, tags, model_tag(model, TAG_AWAITS, awaits ?: ""));
}

static void spend(struct fixture *host, struct thread_row row, track_id track, tags_id tags,
                  double share) {
    array_push(&host->batch.samples, (struct sample){.task = row.task,
                                                     .stack = row.stack,
                                                     .track = track,
                                                     .tags = tags,
                                                     .count = share > 0,
                                                     .value = rounded(share * SECOND)});
}

static void play(struct fixture *host, struct act act) {
    struct model *model = &host->model;
    struct thread_row row = {
        .task = fixture_task(host, act.tid),
        .state = act.state ?: STATE_RUNNING,
        .stack = fixture_stack(host, act.frames),
        .blocked_by = act.holder,
        .since = act.is_stuck ? 0 : history_end(&model->history) + 990,
        .tags = tags_of(model, act.state ?: STATE_RUNNING, act.on, act.awaits),
        .cpu_ns = rounded(act.cpu * SECOND),
        .runnable_ns = rounded(act.ready * SECOND),
        .switches = act.wakes,
        .faults = act.faults,
    };
    row.tags = tags_union(&model->tags, row.tags, model_tag(model, TAG_TRAFFIC, act.traffic ?: ""));
    if (act.name)
        row.task.thread = names_intern(&model->names, act.name);
    if (act.tid >= OTHER_PID)
        row.task = (struct task){act.tid, act.tid, row.task.thread, row.task.thread};
    array_push(&host->batch.threads, row);
    spend(host, row, TRACK_CPU, tags_of(model, STATE_RUNNING, NULL, NULL), act.cpu);
    spend(host, row, TRACK_OFFCPU, tags_of(model, STATE_RUNNABLE, NULL, NULL), act.ready);
    spend(host, row, TRACK_OFFCPU, tags_of(model, STATE_POLL, "listen :80", AWAITS_WORK),
          act.for_clients);
    spend(host, row, TRACK_OFFCPU, row.tags, 1 - act.cpu - act.ready - act.for_clients);
    if (act.turns)
        array_push(&host->batch.turn_counts,
                   (struct turn_count){row.task, TAGS_NONE, (uint16_t)turn_bucket_of(MILLISECOND),
                                       act.turns, act.turns * MILLISECOND});
}

static void play_second(struct fixture *host, const struct act *acts) {
    for (; acts->tid; acts++)
        play(host, *acts);
    fixture_tick(host, 1000);
}

static struct fixture *play_for(struct fixture *host, int seconds, const struct act *acts) {
    while (seconds--)
        play_second(host, acts);
    return host;
}

#define ACTS(...) ((const struct act[]){__VA_ARGS__, {0}})
#define TEN_SECONDS(...) play_for(fixture_host(), 10, ACTS(__VA_ARGS__))

static struct findings judge(const struct fixture *host, const struct fixture *base) {
    struct findings findings = {0};
    findings_update(&findings, &(struct findings_query){&host->model, RANGE_ALL,
                                                        .base = base ? &base->model : NULL});
    return findings;
}

/* `expected` has "kind function target;" for each problem. Frees the host. */
static struct finding expect(struct fixture *host, const char *expected) {
    struct findings findings = judge(host, NULL);
    struct buffer told = {0};
    array_each (finding, &findings.list)
        if (finding->is_problem)
            buffer_format(&told, "%s %s%s%s;", finding_kind_name(finding->kind),
                          model_text(&host->model, finding->place.line.function),
                          finding->target ? " " : "", model_text(&host->model, finding->target));
    assert_string_equal(buffer_text(&told), expected);
    struct finding first = findings.list.count ? findings.list.items[0] : (struct finding){0};
    array_free(&told);
    findings_free(&findings);
    fixture_free(host);
    return first;
}

#define DATABASE "tcp 10.0.0.7:5432"
#define ON_LOCK_OF(tid, frames, lock, by) \
    tid, NULL, frames, STATE_LOCK, "lock " lock, AWAITS_ANSWER, .holder = by

static const struct act idle = {100, NULL, "main;serve", STATE_POLL, "listen :80", AWAITS_WORK};

TEST(findings_deadlock_is_one_finding_with_its_victims) {
    struct finding found =
        expect(TEN_SECONDS({ON_LOCK_OF(101, "run;debit", "b", 102), .is_stuck = true},
                           {ON_LOCK_OF(102, "run;credit", "a", 101), .is_stuck = true},
                           {ON_LOCK_OF(103, "run;audit", "a", 101), .is_stuck = true}),
               "deadlock debit lock b;");
    assert_contains(found.summary, "in credit");
}

TEST(findings_deadlock_over_pipes_needs_both_ends_stuck) {
    struct act parent = {100,         NULL,          "main;collect",  STATE_READ,
                         "pipe (cc)", AWAITS_ANSWER, .is_stuck = true};
    expect(TEN_SECONDS(parent, {OTHER_PID, "cc", "main;warn", STATE_WRITE, "pipe (server)",
                                AWAITS_ANSWER, .is_stuck = true}),
           "deadlock warn pipe (server);");
    expect(TEN_SECONDS(parent, {OTHER_PID, "cc", "main;compile", .cpu = 1}), "");
}

TEST(findings_lock_names_what_its_holder_does) {
    struct finding found = expect(TEN_SECONDS({ON_LOCK_OF(101, "run;price", "rates", 103)},
                                              {ON_LOCK_OF(102, "run;price", "rates", 103)},
                                              {103, NULL, "run;rebuild", .cpu = 1}),
                                  "lock rebuild lock rates;");
    assert_contains(found.summary, "2 threads wait 100% of the time for lock rates in price");
    assert_string_equal(found.evidence.type, "cpu");
    expect(TEN_SECONDS({ON_LOCK_OF(101, "run;price", "rates", 103), .for_clients = 0.95},
                       {103, NULL, "run;rebuild", .cpu = 0.05, .for_clients = 0.95}),
           "");
}

TEST(findings_chain_is_told_once_by_its_end) {
    expect(TEN_SECONDS({ON_LOCK_OF(101, "run;price", "cart", 102)},
                       {ON_LOCK_OF(102, "run;total", "rates", 103)},
                       {103, NULL, "run;refresh", STATE_READ, DATABASE, AWAITS_ANSWER, .wakes = 5}),
           "wait refresh " DATABASE ";");
}

TEST(findings_wait_tells_a_slow_peer_from_a_subscriber_and_a_fast_peer) {
    struct act reads = {101, NULL, "run;step", STATE_READ, DATABASE, AWAITS_ANSWER, .wakes = 5};
    expect(TEN_SECONDS(reads), "wait step " DATABASE ";");
    reads.frames = "run_subscriber;step";
    expect(TEN_SECONDS(reads), "");
    reads.frames = "run;step";
    reads.wakes = 0;
    expect(TEN_SECONDS(reads), "");
    reads.for_clients = 0.1;
    expect(TEN_SECONDS(reads), "wait step " DATABASE ";");
    reads.wakes = 5000;
    expect(TEN_SECONDS(reads), "");
}

TEST(findings_take_no_hint_from_the_names_of_a_runtime) {
    struct act reads = {101, NULL, "query;main;take", STATE_READ, "pipe (cc)", AWAITS_ANSWER};
    expect(TEN_SECONDS(reads), "wait take pipe (cc);");
    reads.frames = "__libc_start_call_main;main;take";
    expect(TEN_SECONDS(reads), "");
    reads.frames = "core::ops::function::FnOnce::call_once;main;take";
    expect(TEN_SECONDS(reads), "");
}

TEST(findings_wait_sees_a_few_long_reads_among_many_wakes) {
    struct act asks = {101,           NULL,          "run;ask",          STATE_READ,
                       "udp [::]:53", AWAITS_ANSWER, .for_clients = 0.7, .wakes = 100};
    expect(TEN_SECONDS(asks), "");
    asks.is_stuck = true;
    expect(TEN_SECONDS(asks), "wait ask udp [::]:53;");
}

TEST(findings_lock_spares_idle_workers_that_queue_to_wait_for_work) {
    for (int is_near = 0; is_near < 2; is_near++) {
        struct act leader = {101,          "pool",       is_near ? "run;next" : "listener",
                             STATE_ACCEPT, "listen :80", AWAITS_WORK};
        struct act one = {102, "pool", "run;enter", STATE_FILE_LOCK, "flock a", AWAITS_ANSWER};
        struct act two = one;
        two.tid++;
        expect(TEN_SECONDS(leader, one, two), is_near ? "" : "wait enter flock a;");
    }
}

TEST(findings_lock_says_when_no_waiter_gets_it) {
    struct act busy = {101, NULL, "serve", .cpu = 0.1, .for_clients = 0.9};
    struct act stuck = {102, NULL, "upgrade", STATE_LOCK, "lock taken in upgrade", AWAITS_ANSWER};
    for (int is_stuck = 0; is_stuck < 2; is_stuck++) {
        stuck.is_stuck = is_stuck;
        struct finding found =
            expect(TEN_SECONDS(busy, stuck), "lock upgrade lock taken in upgrade;");
        assert_contains(found.summary, "for a lock in upgrade");
        assert_int_equal(strstr(found.summary, "may be a deadlock") != NULL, is_stuck);
    }
}

TEST(findings_follow_a_lock_to_a_pipe_whose_reader_has_the_same_name) {
    struct act waits = {101, NULL, "log", STATE_LOCK, "lock log", AWAITS_ANSWER, .holder = 102};
    struct act writes = {102, NULL, "log;flush", STATE_WRITE, "pipe (server)", AWAITS_ANSWER};
    struct finding found = expect(TEN_SECONDS(waits, writes), "wait flush pipe (server);");
    assert_contains(found.summary, "for lock log");
}

TEST(findings_wait_spread_over_a_pool_needs_slower_replies) {
    for (int64_t wakes = 5; wakes <= 20; wakes += 15) {
        struct act one = {101,      NULL,          "run;ask",           STATE_READ,
                          DATABASE, AWAITS_ANSWER, .for_clients = 0.75, .wakes = wakes};
        struct act two = one;
        two.tid++;
        expect(TEN_SECONDS(one, two), wakes == 5 ? "wait ask " DATABASE ";" : "");
    }
}

TEST(findings_wait_knows_the_delayed_ack) {
    struct act asks = {101, NULL, "run;ask", STATE_READ, DATABASE, AWAITS_ANSWER, .wakes = 23};
    struct finding found = expect(TEN_SECONDS(asks), "wait ask " DATABASE ";");
    assert_contains(found.summary, "Nagle");
    asks.wakes = 10;
    found = expect(TEN_SECONDS(asks), "wait ask " DATABASE ";");
    assert_null(strstr(found.summary, "Nagle"));
}

TEST(findings_wait_blames_nagle_only_where_the_kernel_held_data_back) {
    struct act asks = {101,      NULL,          "run;ask",   STATE_READ,
                       DATABASE, AWAITS_ANSWER, .wakes = 23, .traffic = "sent"};
    struct finding found = expect(TEN_SECONDS(asks), "wait ask " DATABASE ";");
    assert_null(strstr(found.summary, "Nagle"));
    asks.traffic = "held";
    found = expect(TEN_SECONDS(asks), "wait ask " DATABASE ";");
    assert_contains(found.summary, "The peer is not to blame");

    struct act serves = {101,         NULL,       "run;serve", STATE_READ, "clients of :80",
                         AWAITS_WORK, .wakes = 23};
    expect(TEN_SECONDS(serves), "");
    serves.traffic = "held";
    expect(TEN_SECONDS(serves), "wait serve clients of :80;");
}

TEST(findings_wait_tells_replies_from_news_and_timeouts_by_the_traffic) {
    struct act reads = {101, NULL, "run;step", STATE_POLL, DATABASE, AWAITS_ANSWER, .wakes = 5};
    const char *const harmless[] = {"received", "one-way", "silent"};
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        reads.traffic = harmless[i];
        expect(TEN_SECONDS(reads), "");
    }
    reads.traffic = "overdue";
    reads.wakes = 1;
    expect(TEN_SECONDS(reads), "wait step " DATABASE ";");
}

TEST(findings_wait_spares_a_refresher_that_nobody_waits_for) {
    struct act refresher = {101,      NULL,          "run;fetch", STATE_READ,
                            DATABASE, AWAITS_ANSWER, .wakes = 3};
    struct act pause = {101, NULL, "run", STATE_SLEEP, NULL, AWAITS_TIME, .wakes = 3};
    struct act server = idle;
    for (server.wakes = 0; server.wakes <= 100; server.wakes += 100) {
        struct fixture *host = play_for(fixture_host(), 1, ACTS(server, pause));
        expect(play_for(host, 9, ACTS(server, refresher)),
               server.wakes ? "" : "wait fetch " DATABASE ";");
    }
}

TEST(findings_wait_spares_a_flusher_that_a_loop_hands_its_syncs_to) {
    struct act flusher = {101,         NULL,          "run;flush",  STATE_DISK,
                          "file /log", AWAITS_ANSWER, .wakes = 100, .turns = 50};
    expect(TEN_SECONDS(flusher), "wait flush file /log;");
    expect(TEN_SECONDS(flusher, {100, NULL, "main;loop", .for_clients = 1, .wakes = 50}), "");
}

TEST(findings_lock_with_no_holder_is_a_deadlock_once_nothing_runs) {
    struct act stuck = {ON_LOCK_OF(101, "run;fill", "table", 0), .is_stuck = true};
    expect(TEN_SECONDS(stuck), "deadlock fill lock table;");
    expect(TEN_SECONDS(stuck, {102, NULL, "run;scan", .cpu = 1}), "lock fill lock table;");
}

TEST(findings_lock_may_be_a_pool_that_is_too_small) {
    struct act waits = {101,  NULL,        "run;pool_acquire", STATE_COND_WAIT,
                        NULL, AWAITS_WORK, .cpu = 0.25,        .wakes = 50};
    for (int is_idle = 0; is_idle < 2; is_idle++) {
        waits.frames = is_idle ? "run;acquire_job" : waits.frames;
        struct act second = waits, third = waits;
        second.tid++;
        third.tid += 2;
        expect(TEN_SECONDS(waits, second, third), is_idle ? "" : "lock pool_acquire;");
    }
}

TEST(findings_lock_may_keep_its_waiters_spinning) {
    struct act works = {101, NULL, "run;add_sample;mix", .cpu = 1};
    expect(TEN_SECONDS(works, {102, NULL, "run;add_sample;pthread_spin_lock", .cpu = 1}),
           "lock add_sample;");
    expect(TEN_SECONDS(works, {102, NULL, "run;add_sample;spin", .cpu = 1}), "");
}

TEST(findings_wait_spares_joins_timers_and_a_flusher) {
    expect(TEN_SECONDS({100, NULL, "main", STATE_JOIN, "thread worker", AWAITS_ANSWER},
                       {101, NULL, "run;tick", STATE_SLEEP, NULL, AWAITS_TIME, .wakes = 1},
                       {102, NULL, "run;flush", STATE_DISK, "file /log", AWAITS_ANSWER}),
           "");
    expect(TEN_SECONDS({100, NULL, "main;flush", STATE_DISK, "file /log", AWAITS_ANSWER,
                        .for_clients = 0.6}),
           "wait flush file /log;");
}

TEST(findings_pipeline_names_the_stage_that_sets_the_pace) {
    expect(TEN_SECONDS({100, NULL, "main;emit", STATE_WRITE, "pipe (filter)", AWAITS_ANSWER},
                       {OTHER_PID, "filter", "main;pass", STATE_WRITE, "pipe (zip)", AWAITS_ANSWER},
                       {OTHER_PID + 1, "zip", "main;deflate", .cpu = 1}),
           "cpu deflate pipe (zip);");
    struct act first = {101,  "reader",    "run;queue_push", STATE_COND_WAIT,
                        NULL, AWAITS_WORK, .wakes = 50};
    struct act slowest = {102, "encoder", "run;encode", .cpu = 1};
    expect(TEN_SECONDS(first, slowest), "cpu encode;");
    first.frames = "run;read_stage";
    first.cpu = 0.1;
    expect(TEN_SECONDS(first, slowest), "");
    expect(TEN_SECONDS(first, slowest,
                       {103, "writer", "run;write_stage", STATE_COND_WAIT, NULL, AWAITS_WORK,
                        .cpu = 0.1, .wakes = 50}),
           "cpu encode;");
}

TEST(findings_cpu_is_a_problem_only_where_work_waits) {
    expect(TEN_SECONDS({100, NULL, "main;serve;match", .cpu = 0.97, .turns = 500}), "cpu match;");
    struct finding note = expect(TEN_SECONDS(idle, {101, NULL, "run;crunch", .cpu = 1}), "");
    assert_contains(note.summary, "crunch");
    expect(TEN_SECONDS({100, NULL, "main;match", .cpu = 0.6, .for_clients = 0.4, .turns = 500}),
           "");
}

static void add_reading(struct fixture *host, series_id series, double value) {
    array_push(&host->batch.readings,
               (struct reading){series_is_common(series) ? 0 : 100, series, rounded(value)});
}

TEST(findings_starved_blames_the_quota_where_it_ran_out) {
    expect(TEN_SECONDS({100, NULL, "main;crunch", .cpu = 0.3, .ready = 0.7}), "starved crunch;");
    expect(TEN_SECONDS({100, NULL, "main;crunch", .cpu = 0.5, .ready = 0.5}), "");
    expect(TEN_SECONDS({100, NULL, "main;serve", .cpu = 0.5, .ready = 0.5, .turns = 50}),
           "cpu serve;starved serve;");
    struct act bursts = {100, NULL, "main;burst", .cpu = 0.1, .ready = 0.1, .for_clients = 0.8};
    for (int throttled = 0; throttled < 2; throttled++) {
        struct fixture *host = fixture_host();
        for (int second = 0; second < 10; second++) {
            add_reading(host, SERIES_CGROUP_PERIODS, 10);
            add_reading(host, SERIES_CGROUP_THROTTLED_PERIODS, 2 * throttled);
            add_reading(host, SERIES_CGROUP_THROTTLED, 0.1 * SECOND * throttled);
            play_second(host, ACTS(bursts));
        }
        expect(host, throttled ? "throttled burst;" : "");
    }
}

typedef double shape(double second);

static double steady(double second) {
    return second;
}

static double fills_and_holds(double second) {
    return MIN(second, 16);
}

static double fills_ever_slower(double second) {
    return 40 * (1 - exp(-second / 6));
}

static double comes_and_goes(double second) {
    return 4 * fmod(second, 7);
}

static double jumps_once(double second) {
    return second > 10 ? 40 : 0;
}

static double starts_late(double second) {
    return MAX(second - 11, 0);
}

/* Twenty seconds in which a series, and the track behind it, have that shape. */
static struct fixture *grow(series_id series, track_id track, shape *level, double unit,
                            series_id fixed, double fixed_value) {
    struct fixture *host = fixture_host();
    host->model.host.has_probes = true;
    for (int second = 1; second <= 20; second++) {
        int64_t step = rounded(unit * level(second)) - rounded(unit * level(second - 1));
        host->tags = model_tag(&host->model, TAG_ON, track == TRACK_FDS ? "file /etc/key" : "");
        fixture_count(host, track, 100, "main;handle;keep", step);
        array_last(&host->batch.samples).count = step;
        add_reading(host, series, unit * level(second) + (series == SERIES_THREADS));
        add_reading(host, fixed, fixed_value);
        add_reading(host, SERIES_THREADS, series != SERIES_THREADS);
        play_second(host, ACTS(idle));
    }
    return host;
}

TEST(findings_growth_must_be_steady_and_go_on) {
    static const struct {
        series_id series;
        track_id track;
        double unit;
        const char *expected;
    } kinds[] = {
        {SERIES_HEAP, TRACK_HEAP, MIB, "leak keep;"},
        {SERIES_MAPPED, TRACK_MMAP, MIB, "leak keep;"},
        {SERIES_RSS_ANONYMOUS, TRACK_FAULTS_HELD, MIB, "leak keep;"},
        {SERIES_ENDED_STACKS, TRACK_THREADCREATE, 5, "threads keep;"},
        {SERIES_THREADS, TRACK_THREADCREATE, 5, "threads ;"},
        {SERIES_FDS, TRACK_FDS, 5, "descriptors keep file /etc/key;"},
    };
    shape *const shapes[] = {steady,         starts_late, fills_and_holds, fills_ever_slower,
                             comes_and_goes, jumps_once};
    for (size_t k = 0; k < COUNT_OF(kinds); k++)
        for (size_t i = 0; i < COUNT_OF(shapes); i++)
            expect(grow(kinds[k].series, kinds[k].track, shapes[i], kinds[k].unit, SERIES_LOST, 0),
                   i < 2 ? kinds[k].expected : "");
}

TEST(findings_leak_is_seen_behind_buffers_that_come_and_go) {
    struct fixture *host = fixture_host();
    for (int second = 1; second <= 20; second++) {
        int64_t buffer = second > 3 && second < 12 ? 40 * MIB : 0;
        fixture_count(host, TRACK_HEAP, 100, "main;keep", MIB / 4);
        fixture_count(host, TRACK_HEAP, 100, "main;sort",
                      40 * MIB * ((second == 4) - (second == 12)));
        add_reading(host, SERIES_HEAP, (double)buffer + second * 0.25 * MIB);
        add_reading(host, SERIES_THREADS, 1);
        play_second(host, ACTS(idle));
    }
    expect(host, "leak keep;");
}

TEST(findings_descriptors_tell_the_way_to_the_limit) {
    struct finding found = expect(grow(SERIES_FDS, TRACK_FDS, steady, 5, SERIES_FD_LIMIT, 400),
                                  "descriptors keep file /etc/key;");
    assert_contains(found.summary, "The limit of 400 is 1m00s away.");
    found = expect(grow(SERIES_FDS, TRACK_FDS, fills_and_holds, 4, SERIES_FD_LIMIT, 64),
                   "descriptors keep file /etc/key;");
    assert_contains(found.summary, "accept and open fail");
}

TEST(findings_retained_is_most_of_the_memory_for_long) {
    expect(grow(SERIES_RSS_RETAINED, TRACK_ALLOCS, jumps_once, 2 * MIB, SERIES_RSS_ANONYMOUS,
                90 * MIB),
           "retained keep;");
    expect(grow(SERIES_RSS_RETAINED, TRACK_ALLOCS, jumps_once, 2 * MIB, SERIES_RSS_ANONYMOUS,
                400 * MIB),
           "");
}

TEST(findings_faults_are_churn_or_waits_for_pages) {
    for (int grows = 0; grows < 2; grows++) {
        struct fixture *host = fixture_host();
        for (int second = 1; second <= 10; second++) {
            add_reading(host, SERIES_RSS, MIB + grows * second * 100000.0 * 4096);
            play_second(host, ACTS({100, NULL, "main;scratch", .cpu = 1, .faults = 100000}));
        }
        expect(host, grows ? "" : "faults scratch;");
    }
    expect(
        TEN_SECONDS({100, NULL, "main;scan", STATE_DISK, "page fault", AWAITS_ANSWER, .cpu = 0.3}),
        "faults scan page fault;");
    struct act reads = {100,           NULL,          "main;scan", STATE_DISK,
                        "page fault",  AWAITS_ANSWER, .cpu = 0.5,  .for_clients = 0.45,
                        .wakes = 9000, .faults = 9000};
    expect(TEN_SECONDS(reads), "faults scan page fault;");
    reads.wakes = 100;
    expect(TEN_SECONDS(reads), "");
}

static struct fixture *loop_with_slow_turns(struct act loop, int64_t length, int64_t cpu) {
    struct fixture *host = fixture_host();
    for (int second = 0; second < 10; second++) {
        if (second % 4 == 1)
            fixture_turn(host, 100, NULL, "main;loop;rehash", length, 0)->cpu_ns = cpu;
        play_second(host, ACTS(loop));
    }
    return host;
}

TEST(findings_stall_is_a_turns_own_time_in_a_thread_that_serves) {
    struct act loop = {100, NULL, "main;loop", .cpu = 0.1, .for_clients = 0.9, .turns = 10};
    struct act timer = {100, NULL, "main;loop", STATE_COND_WAIT, NULL, AWAITS_WORK, .turns = 10};
    expect(loop_with_slow_turns(loop, 300 * MILLISECOND, 300 * MILLISECOND), "stall rehash;");
    expect(loop_with_slow_turns(loop, 300 * MILLISECOND, 2 * MILLISECOND), "");
    expect(loop_with_slow_turns(loop, 20 * MILLISECOND, 20 * MILLISECOND), "");
    expect(loop_with_slow_turns(timer, 300 * MILLISECOND, 300 * MILLISECOND), "");
}

TEST(findings_are_dated_and_survive_a_long_good_time) {
    const struct act *bad = ACTS({100, NULL, "main;ask", STATE_READ, DATABASE, AWAITS_ANSWER});
    struct fixture *host = play_for(play_for(fixture_host(), 37, ACTS(idle)), 26, bad);
    struct finding found = expect(host, "wait ask " DATABASE ";");
    assert_true(found.is_open);
    assert_int_equal(found.range.from, 37000);
    assert_contains(found.summary, "up from 0% to 100% of a thread");

    host = play_for(play_for(play_for(fixture_host(), 600, ACTS(idle)), 60, bad), 900, ACTS(idle));
    found = expect(host, "wait ask " DATABASE ";");
    assert_false(found.is_open);
    assert_in_range(found.range.from, 580000, 620000);
    assert_in_range(found.range.to, 640000, 690000);
}

TEST(findings_say_what_changed_from_a_baseline) {
    struct fixture *base = TEN_SECONDS({100, NULL, "main;parse", .cpu = 0.1, .for_clients = 0.9});
    struct fixture *host = TEN_SECONDS({100, NULL, "main;parse", .cpu = 0.4, .for_clients = 0.6});
    struct findings worse = judge(host, base), same = judge(host, host), better = judge(base, host);
    assert_int_equal(worse.problems, 1);
    assert_contains(worse.list.items->summary, "from 10% to 40% of a core since the baseline");
    assert_int_equal(same.problems + better.problems, 0);
    findings_free(&worse);
    findings_free(&same);
    findings_free(&better);
    fixture_free(base);
    fixture_free(host);
}

TEST(findings_are_written_with_a_command_that_is_safe_for_a_shell) {
    struct fixture *host =
        TEN_SECONDS({100, NULL, "main;take", STATE_FILE_LOCK, "flock /it's;$x", AWAITS_ANSWER});
    struct findings findings = judge(host, NULL);
    struct buffer out = {0};
    findings_write_json(&findings, &(struct findings_source){(const char *[]){"a b", NULL}}, &out);
    cJSON *list = cJSON_Parse(out.items);
    assert_string_equal(json_text(list->child, "kind"), "wait");
    assert_string_equal(json_text(list->child, "function"), "take");
    assert_string_equal(json_text(json_get(list->child, "evidence"), "command"),
                        "proftop report -t offcpu --tag 'on=^flock /it'\\''s;\\$x$' -d 10 'a b'");
    cJSON_Delete(list);
    array_free(&out);
    findings_free(&findings);
    fixture_free(host);
}

TEST(findings_lie_within_any_range_of_any_history) {
    for (uint64_t seed = 1, state_of_seed; seed <= 20; seed++) {
        struct fixture *host = fixture_host();
        state_of_seed = seed;
        fixture_run(host, &state_of_seed, 300, seed % 2 ? 250 : 20000);
        size_t end = (size_t)history_end(&host->model.history);
        int64_t from = (int64_t)random_below(&state_of_seed, end);
        struct range range = {from, from + (int64_t)random_below(&state_of_seed, end)};
        struct findings findings = {0};
        findings_update(&findings, &(struct findings_query){&host->model, range});
        assert_true(findings.covered.to <= history_snap(&host->model.history, range).to);
        array_each (finding, &findings.list) {
            assert_in_range(finding->range.from, findings.covered.from, finding->range.to);
            assert_in_range(strlen(finding->summary), 1, FINDING_MAX_SUMMARY);
        }
        findings_free(&findings);
        fixture_free(host);
    }
}
