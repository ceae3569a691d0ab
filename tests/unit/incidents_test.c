/* Conditions, the watch for problems and the folder of incidents, on made-up histories. */
#include "tests/unit/fixture.h"
#include "tests/unit/probes/scratch.h"

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/formats/load.h"
#include "core/incidents/folder.h"
#include "core/incidents/problem_watch.h"
#include "core/incidents/thresholds.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

enum { MIB = 1 << 20, TICK_MS = 250, TICKS_A_SECOND = 4 };

static struct conditions parse(const char *list) {
    struct conditions conditions;
    struct conditions_fault fault = {""};
    conditions_parse(list, &conditions, &fault);
    assert_string_equal(fault.text, "");
    return conditions;
}

TEST(incidents_conditions_are_read_in_their_charts_units) {
    struct conditions read = parse("rss>2G, cpu >= 90%,30s;p99>1.5ms,2m gauge:free slots<-2k");
    assert_int_equal(read.count, 4);
    assert_true(read.items[0].limit == 0x1p31 && !read.items[0].hold_ms);
    assert_true(read.items[1].limit == 0.9e9 && read.items[1].takes_equal);
    assert_string_equal(read.items[1].text, "cpu >= 90%,30s");
    assert_int_equal(read.items[1].hold_ms, 30000);
    assert_true(read.items[2].limit == 1.5e6 && read.items[2].hold_ms == 120000);
    assert_true(read.items[3].limit == -2000 && read.items[3].is_below);
    assert_string_equal(condition_meter(&read.items[3]), "free slots");
}

TEST(incidents_bad_conditions_are_refused_with_the_cause) {
    static const char *const cases[][2] = {
        {"", "NAME>LIMIT"},         {"rss", "in quotes"},      {"rss=2G", "NAME>LIMIT"},
        {"rsss>2G", "no such"},     {">2G", "no such"},        {"gauge:>1", "no such"},
        {"rss>", "a size"},         {"rss>2X", "a size"},      {"rss>>2G", "a size"},
        {"rss>-1", "a size"},       {"rss>5%", "a size"},      {"rss>nan", "a size"},
        {"cpu>90", "a share"},      {"p99>50", "a time"},      {"fds>1.", "a number"},
        {"cpu>9%,30", "must hold"}, {"cpu>9%,25h", "to 24h"},  {"cpu>9%,-5s", "'-5s'"},
        {"rss>2 G", "'G'"},         {"rss>1G;junk", "'junk'"}, {"cpu>9%,5s,6s", "'6s'"},
    };
    struct conditions_fault fault;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(conditions_parse(cases[i][0], NULL, &fault));
        assert_contains(fault.text, cases[i][1]);
    }
    struct buffer many = {0};
    for (int i = 0; i <= CONDITIONS_MAX; i++) {
        buffer_add_text(&many, "fds>1 ");
        assert_int_equal(conditions_parse(many.items, NULL, &fault), i < CONDITIONS_MAX);
    }
    array_free(&many);
}

TEST(incidents_conditions_that_are_taken_read_back_the_same) {
    static const char *const pieces[] = {"rss", "cpu", "gauge:", "x", ">", ">", "<", "=", "1",
                                         "20",  ".",   "%",      "G", "s", ",", ";", " ", "-"};
    uint64_t seed = 16;
    size_t taken = 0;
    for (int round = 0; round < 100000; round++) {
        struct buffer text = {0};
        struct conditions first;
        buffer_add_text(&text, pieces[random_below(&seed, 3)]);
        for (size_t left = random_below(&seed, 7); left--;)
            buffer_add_text(&text, pieces[random_below(&seed, COUNT_OF(pieces))]);
        if (conditions_parse(text.items, &first, &(struct conditions_fault){""})) {
            struct conditions again = parse(first.items[0].text);
            assert_true(again.count == 1 && again.items[0].limit == first.items[0].limit);
            taken++;
        }
        array_free(&text);
    }
    assert_true(taken > 100);
}

static bool has_name(const struct chart_line *wanted) {
    for (const struct chart_line_name *name = chart_line_names; name->name; name++) {
        const struct chart_line *line = chart_builtin_line(name->chart, name->line);
        bool is_same = line->figure == wanted->figure;
        for (size_t i = 0; i < COUNT_OF(line->terms); i++)
            is_same &= line->terms[i].series == wanted->terms[i].series &&
                       line->terms[i].sign == wanted->terms[i].sign;
        if (is_same)
            return true;
    }
    return false;
}

TEST(incidents_every_line_of_every_chart_has_a_name_and_its_unit) {
    static const enum condition_unit units[] = {[SCALE_CORES] = UNIT_SHARE,
                                                [SCALE_BYTES] = UNIT_BYTES,
                                                [SCALE_COUNT] = UNIT_COUNT,
                                                [SCALE_TIME] = UNIT_SHARE,
                                                [SCALE_LATENCY] = UNIT_TIME};
    struct fixture *host = fixture_host();
    for (enum chart_id chart = 0; chart < CHART_BUILTIN_COUNT; chart++)
        for (int line = 0; line < CHART_MAX_LINES && chart_builtin_line(chart, line)->label; line++)
            assert_true(has_name(chart_builtin_line(chart, line)));
    size_t count = 0;
    for (const struct chart_line_name *name = chart_line_names; name->name; name++, count++) {
        assert_string_equal(name->name, condition_lines[count].name);
        assert_int_equal(units[chart_kind_of(&host->model, (int)name->chart).scale],
                         condition_lines[count].unit);
    }
    assert_int_equal(count, COUNT_OF(condition_lines));
    fixture_free(host);
}

/* A host, with what its collector has for incidents. */
struct watched {
    struct fixture *host;
    struct problem_watch watch;
    struct thresholds thresholds;
    incident_list begun;
    struct buffer log; /* "kind@second " for each incident. */
    int64_t look_cost, spent;
    int64_t heap;
};

/* What the host does, at an even pace. */
struct conduct {
    double cpu;
    int64_t rss, leaked_each_second;
    bool is_deadlocked;
};

static struct watched watched_open(const char *conditions) {
    struct watched watched = {fixture_host()};
    watched.host->model.host.has_probes = true;
    problem_watch_init(&watched.watch);
    assert_true(thresholds_init(&watched.thresholds, conditions, true, &watched.host->error));
    return watched;
}

static void watched_close(struct watched *watched, const char *log) {
    assert_string_equal(buffer_text(&watched->log), log);
    problem_watch_free(&watched->watch);
    array_free(&watched->begun);
    array_free(&watched->log);
    fixture_free(watched->host);
}

static void add_tick(struct watched *watched, struct conduct conduct) {
    struct fixture *host = watched->host;
    for (int32_t tid = 101; tid <= 102; tid++) {
        struct thread_row row = {fixture_task(host, tid), STATE_POLL,
                                 .stack = fixture_stack(host, "run;serve")};
        if (conduct.is_deadlocked)
            row = (struct thread_row){
                row.task, STATE_LOCK, .stack = fixture_stack(host, "run;transfer"),
                .blocked_by = 203 - tid, .lock = names_intern(&host->model.names, "accounts")};
        array_push(&host->batch.threads, row);
    }
    watched->heap += conduct.leaked_each_second / TICKS_A_SECOND;
    fixture_count(host, TRACK_HEAP, 101, "run;keep", conduct.leaked_each_second / TICKS_A_SECOND);
    fixture_count(host, TRACK_CPU, 101, "run;serve", 1);
    const struct reading readings[] = {
        {100, SERIES_CPU, rounded(conduct.cpu * TICK_MS * MILLISECOND)},
        {100, SERIES_RSS, conduct.rss},
        {100, SERIES_THREADS, 2},
        {100, SERIES_HEAP, watched->heap},
    };
    array_append(&host->batch.readings, readings, COUNT_OF(readings));
    fixture_tick(host, TICK_MS);
    history_coarsen(&host->model.history, &host->model.catalog);
}

static void run_for(struct watched *watched, int seconds, struct conduct conduct) {
    const struct model *model = &watched->host->model;
    for (int tick = 0; tick < seconds * TICKS_A_SECOND; tick++) {
        add_tick(watched, conduct);
        size_t before = watched->begun.count;
        thresholds_check(&watched->thresholds, model, &watched->begun);
        enum look look = problem_watch_due(&watched->watch, model);
        int64_t cost = watched->look_cost / (watched->watch.lags ? TICKS_A_SECOND : 1);
        if (look) {
            problem_watch_look(&watched->watch, look, model, &watched->begun);
            problem_watch_pace(&watched->watch, look, model, cost);
            watched->spent += cost;
        }
        for (size_t i = before; i < watched->begun.count; i++)
            buffer_format(&watched->log, "%s@%d ", watched->begun.items[i].kind,
                          (int)(history_end(&model->history) / 1000));
    }
}

#define RUN(watched, seconds, ...) run_for(watched, seconds, (struct conduct){__VA_ARGS__})

TEST(incidents_a_condition_must_hold_without_a_break_and_is_told_once) {
    struct watched watched = watched_open("cpu>90%,30s rss>2G");
    RUN(&watched, 29, .cpu = 2, .rss = INT64_C(2) << 30);
    RUN(&watched, 1, .cpu = 0.9);
    RUN(&watched, 70, .cpu = 0.91);
    for (int i = 0; i < 5; i++) {
        RUN(&watched, 10, .rss = INT64_C(3) << 30);
        RUN(&watched, 30, .rss = MIB);
    }
    RUN(&watched, 40, .rss = MIB);
    RUN(&watched, 5, .rss = INT64_C(3) << 30);
    assert_string_equal(watched.begun.items->reason.message,
                        "The condition cpu>90%,30s was met: cpu was 91.0%.");
    watched_close(&watched, "when-cpu@60 when-rss@101 when-rss@341 ");
}

TEST(incidents_a_chart_with_no_point_meets_no_condition) {
    struct watched watched = watched_open("gauge:depth<5 counter:depth<5 p50<1s turns.max>50ms");
    struct model *model = &watched.host->model;
    RUN(&watched, 3, 0);
    catalog_custom_series(&model->catalog, &model->names, "depth", false);
    RUN(&watched, 3, 0);
    fixture_turn(watched.host, 101, NULL, "run;serve", 60 * MILLISECOND, 0);
    RUN(&watched, 3, 0);
    watched_close(&watched, "when-gauge@4 when-p50@7 when-turns.max@7 ");
}

TEST(incidents_one_problem_is_told_once_and_again_only_after_a_long_rest) {
    struct watched watched = watched_open(NULL);
    RUN(&watched, 21, 0);
    RUN(&watched, 400, .is_deadlocked = true);
    RUN(&watched, 100, 0);
    RUN(&watched, 20, .is_deadlocked = true);
    RUN(&watched, 340, 0);
    RUN(&watched, 20, .is_deadlocked = true);
    watched_close(&watched, "deadlock@25 deadlock@885 ");
}

TEST(incidents_a_cache_that_fills_at_the_start_is_none_and_a_slow_leak_is_one) {
    struct watched watched = watched_open(NULL);
    RUN(&watched, 12, .leaked_each_second = MIB);
    RUN(&watched, 200, 0);
    watched_close(&watched, "");
    watched = watched_open(NULL);
    RUN(&watched, 400, .leaked_each_second = MIB);
    watched_close(&watched, "leak@20 ");
    watched = watched_open(NULL);
    RUN(&watched, 900, .leaked_each_second = 16 << 10);
    watched_close(&watched, "leak@240 ");
}

TEST(incidents_dear_looks_keep_to_the_budget_and_to_30_seconds) {
    for (int64_t cost = MILLISECOND / 2; cost <= 14 * MILLISECOND; cost += MILLISECOND * 3 / 2)
        for (int start = 200; start < 210; start += 3) {
            struct watched watched = watched_open(NULL);
            watched.look_cost = cost;
            RUN(&watched, start, 0);
            RUN(&watched, 30 - INCIDENT_AFTER_MS / 1000, .is_deadlocked = true);
            assert_int_equal(watched.begun.count, 1);
            assert_true(percent(watched.spent,
                                history_end(&watched.host->model.history) * MILLISECOND) < 0.05);
            array_free(&watched.log);
            watched_close(&watched, "");
        }
}

TEST(incidents_a_problem_whose_file_failed_is_tried_ever_more_seldom) {
    struct watched watched = watched_open(NULL);
    for (int second = 0; second < 100; second++) {
        RUN(&watched, 1, .is_deadlocked = true);
        if (watched.begun.count && second < 50)
            problem_watch_miss(&watched.watch, watched.begun.items->problems,
                               history_end(&watched.host->model.history));
        watched.begun.count = 0;
    }
    watched_close(&watched, "deadlock@10 deadlock@15 deadlock@25 deadlock@45 deadlock@85 ");
}

TEST(incidents_a_busy_machine_hides_no_fault_of_the_function_that_it_delays) {
    struct finding both[] = {{FINDING_STARVED, true, true, .place.line.function = 7},
                             {FINDING_CPU, true, true, .place.line.function = 7}};
    assert_false(incident_same_trouble(&both[0], &both[1]));
    assert_true(incident_same_trouble(&both[1], &both[0]));
    assert_true(incident_is_symptom(&both[0], &(finding_list){.items = both, .count = 2}));
    both[1].is_open = false;
    assert_false(incident_is_symptom(&both[0], &(finding_list){.items = both, .count = 2}));
}

static void list_folder(const struct scratch *scratch, const char *pattern, glob_t *found) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", scratch->folder, pattern);
    *found = (glob_t){0};
    glob(path, 0, NULL, found);
}

static size_t count_files(const struct scratch *scratch, const char *pattern) {
    glob_t found;
    list_folder(scratch, pattern, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

TEST(incidents_a_recording_has_the_minutes_before_and_shows_its_problem) {
    struct scratch scratch;
    struct error error;
    scratch_open(&scratch);
    struct watched watched = watched_open(NULL);
    RUN(&watched, 601, 0);
    RUN(&watched, 7, .is_deadlocked = true);
    assert_int_equal(watched.begun.count, 1);
    assert_true(incident_save(watched.begun.items, &watched.host->model, scratch.folder).shows[0]);
    watched_close(&watched, "deadlock@605 ");
    glob_t files;
    list_folder(&scratch, "2023-11-1?T*-deadlock-100.*", &files);
    assert_int_equal(files.gl_pathc, 2);
    struct fixture *saved = fixture_empty();
    struct findings findings = {0};
    struct buffer text = {0};
    assert_true(load_file(&saved->model, files.gl_pathv[0], &error));
    findings_update(&findings, &(struct findings_query){&saved->model, RANGE_ALL});
    assert_true(findings.covered.from == 305000 && findings.covered.to == 608000);
    assert_int_equal(findings.list.items->kind, FINDING_DEADLOCK);
    assert_true(file_read_all(files.gl_pathv[1], &text, MIB));
    assert_contains(text.items, findings.list.items->summary);
    assert_contains(text.items, files.gl_pathv[0]);
    array_free(&text);
    findings_free(&findings);
    fixture_free(saved);
    globfree(&files);
    scratch_close(&scratch);
}

TEST(incidents_growth_that_stops_before_the_saving_gets_no_file) {
    struct scratch scratch;
    scratch_open(&scratch);
    struct watched watched = watched_open(NULL);
    RUN(&watched, 20, .leaked_each_second = MIB);
    RUN(&watched, 15, 0);
    struct incident_outcome outcome =
        incident_save(watched.begun.items, &watched.host->model, scratch.folder);
    assert_true(!outcome.is_saved && !*outcome.failure.message);
    assert_int_equal(count_files(&scratch, "*"), 0);
    watched_close(&watched, "leak@20 ");
    scratch_close(&scratch);
}

TEST(incidents_problems_that_come_together_share_a_file_named_for_those_that_it_shows) {
    for (int is_lasting = 0; is_lasting < 2; is_lasting++) {
        struct scratch scratch;
        scratch_open(&scratch);
        struct watched watched = watched_open(NULL);
        RUN(&watched, 16, .leaked_each_second = MIB);
        RUN(&watched, 4, .leaked_each_second = MIB, .is_deadlocked = true);
        RUN(&watched, 15, .leaked_each_second = is_lasting ? MIB : 0, .is_deadlocked = true);
        struct incident_outcome outcome =
            incident_save(watched.begun.items, &watched.host->model, scratch.folder);
        assert_true(outcome.shows[0] && outcome.shows[1] == is_lasting);
        assert_int_equal(
            count_files(&scratch, is_lasting ? "*-deadlock-leak-100.*" : "*-deadlock-100.*"), 2);
        watched_close(&watched, "deadlock-leak@20 ");
        scratch_close(&scratch);
    }
}

static bool store(const struct scratch *scratch, struct folder_bounds bounds, const char *kind,
                  size_t bytes) {
    struct buffer path = {0}, recording = {0}, text = {0};
    array_cover(&recording, bytes - 1);
    buffer_add_text(&text, "\n");
    folder_name_recording(scratch->folder, 1700000000000, kind, 7, &path);
    bool is_stored =
        folder_store(scratch->folder, bounds, path.items, &recording, &text, &(struct error){0});
    array_free(&path);
    array_free(&recording);
    array_free(&text);
    return is_stored;
}

static void write_aged(struct scratch *scratch, const char *name, time_t time) {
    const struct timespec times[] = {{time}, {time}};
    assert_int_equal(utimensat(AT_FDCWD, scratch_write(scratch, name, "x"), times, 0), 0);
}

TEST(incidents_only_our_own_oldest_files_go) {
    static const char *const others[] = {"last.proftop",
                                         "notes.txt",
                                         "keep-2020-01-01T00-00-00-lock-7.proftop",
                                         "2020-01-01T00-00-00-lock-7.proftop.bak",
                                         "2020-01-01T00-00-00-lock-7.svg",
                                         "2020-01-01T00-00-00-lock.proftop",
                                         "2020-01-01T00-00-00-cpu-7.proftop/inside"};
    struct scratch scratch;
    scratch_open(&scratch);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        write_aged(&scratch, others[i], 1);
    write_aged(&scratch, "2020-10-25T02-50-00-older-7.proftop", 100);
    write_aged(&scratch, "2020-10-25T02-50-00-older-7.txt", 100);
    write_aged(&scratch, "2020-10-25T02-10-00-newer-7.proftop", 200);
    write_aged(&scratch, ".proftop-7-ab.tmp", 100);
    scratch_write(&scratch, ".proftop-8-ab.tmp", "x");
    const struct folder_bounds bounds = {3, 1000};
    assert_true(store(&scratch, bounds, "first", 400) && store(&scratch, bounds, "first", 400));
    assert_int_equal(count_files(&scratch, "*older*"), 0);
    assert_int_equal(count_files(&scratch, "*newer*"), 1);
    assert_int_equal(count_files(&scratch, "*first*"), 4);
    assert_int_equal(count_files(&scratch, ".proftop-*"), 1);
    assert_false(store(&scratch, bounds, "huge", 1001));
    assert_int_equal(count_files(&scratch, "*"), COUNT_OF(others) + 5);
    assert_true(store(&scratch, bounds, "large", 600));
    assert_int_equal(count_files(&scratch, "*first*"), 2);
    assert_int_equal(count_files(&scratch, "*"), COUNT_OF(others) + 4);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_int_equal(count_files(&scratch, others[i]), 1);
    scratch_close(&scratch);
}
