#include "tests/unit/fixture.h"

#include "core/analysis/time_range.h"

#include <stdlib.h>
#include <time.h>

#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"

static void use_zone(const char *zone) {
    setenv("TZ", zone, 1);
    tzset();
}

static int64_t exact(const char *text) {
    struct moment moment;
    assert_true(moment_parse(&moment, text, &(struct error){0}));
    assert_int_equal(moment.kind, MOMENT_EXACT);
    return moment.ms;
}

TEST(clock_times_are_read_in_every_spelling) {
    use_zone(BERLIN);
    const char *const same[] = {"2026-03-01T13:02:10Z",      "2026-03-01t13:02:10.000z",
                                "2026-03-01T14:02:10+01:00", "2026-03-01 07:32:10-05:30",
                                "2026-03-01T14:02:10+0100",  "2026-03-01 14:02:10"};
    for (size_t i = 0; i < COUNT_OF(same); i++)
        assert_int_equal(exact(same[i]), 1772370130000);
    assert_int_equal(exact("2026-03-01T13:02:10.123456789012Z"), 1772370130123);
    assert_int_equal(exact("2026-03-01"), exact("2026-02-28T23:00Z"));
    const struct {
        const char *text;
        int64_t ms;
    } lengths[] = {{"now", 0},         {"-5m", 300000},         {"-1h30m", 5400000},
                   {"-0.25s", 250},    {"-250ms", 250},         {"-2d", 2 * DAY_MS},
                   {"9:05", 32700000}, {"14:02:10.5", 50530500}};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        struct moment moment;
        assert_true(moment_parse(&moment, lengths[i].text, &(struct error){0}));
        assert_int_equal(moment.ms, lengths[i].ms);
    }
}

TEST(clock_times_that_are_none_are_refused) {
    use_zone(BERLIN);
    const char *const bad[] = {
        "",        "5m",         "-5",         "-m",         "-5x",         "-1..2s",     "-5m ",
        "24:00",   "14:60",      "14:2",       "14",         "1402",        "14:02:",     "14:02pm",
        "14:02+1", "2026-02-30", "2026-00-10", "2026-03-00", "2026-03-01T", "-999999999d"};
    struct moment moment;
    struct error error;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_false(moment_parse(&moment, bad[i], &error));
        assert_contains(error.message, "give a time such as");
    }
    assert_false(moment_parse(&moment, "2026-03-29 02:30", &error));
    assert_contains(error.message, "never came");
    assert_false(moment_parse(&moment, "2026-10-25 02:30", &error));
    assert_contains(error.message, "came twice");
}

TEST(clock_times_read_back_as_they_were_written) {
    const char *const zones[] = {"UTC0", BERLIN, "NST3:30NDT,M3.2.0,M11.1.0", "LINT-14"};
    uint64_t seed = 1;
    for (size_t i = 0; i < 2000; i++) {
        use_zone(zones[i % COUNT_OF(zones)]);
        int64_t time = DAY_MS + (int64_t)random_below(&seed, 4000000000000);
        assert_int_equal(exact(clock_time_rfc3339(time).text), time);
    }
    use_zone(BERLIN);
    assert_string_equal(clock_time_rfc3339(1772370130250).text, "2026-03-01T14:02:10.250+01:00");
    assert_string_equal(clock_time_of_day(1772370130250, CLOCK_HUNDREDTHS).text, "14:02:10.25");
    assert_string_equal(clock_time_dated(1772370130250, CLOCK_MINUTES, 0).text, "2026-03-01 14:02");
}

/* A history of one slice a minute. */
static struct fixture *history_from(const char *start, int minutes) {
    struct fixture *host = fixture_host();
    use_zone(BERLIN);
    host->model.host.started = start ? exact(start) : 0;
    for (int i = 0; i < minutes; i++)
        fixture_tick(host, 60000);
    return host;
}

/* `expected` is part of the error, or of the range that is taken and the note on it. */
static void assert_resolved(struct fixture *host, const char *from, const char *to,
                            const char *expected) {
    struct time_range asked = {0};
    struct error said, note;
    struct range range;
    assert_true(!from || moment_parse(&asked.from, from, &said));
    assert_true(!to || moment_parse(&asked.to, to, &said));
    if (time_range_check(&asked, &said) &&
        time_range_resolve(&asked, &host->model, &range, &note, &said))
        error_set(
            &said, "%s (%s)",
            time_range_describe(&host->model, history_snap(&host->model.history, range)).message,
            note.message);
    assert_contains(said.message, expected);
}

TEST(time_ranges_cross_midnight_on_the_recordings_own_day) {
    struct fixture *host = history_from("2020-03-01 23:50", 20);
    assert_resolved(host, "23:55", "00:05", "2020-03-01 23:55:00 to 2020-03-02 00:05:00 ()");
    assert_resolved(host, "00:02", NULL, "2020-03-02 00:02:00 to 00:10:00 ()");
    assert_resolved(host, NULL, "23:52", "2020-03-01 23:50:00 to 23:52:00 ()");
    assert_resolved(host, "22:55Z", "-12m", "2020-03-01 23:55:00 to 23:58:00 ()");
    assert_resolved(host, "-15m", "00:01", "23:55:00 to 2020-03-02 00:01:00 ()");
    assert_resolved(host, "23:00", "23:53", "23:50:00 to 23:53:00 (the history holds only part");
    assert_resolved(host, "23:51:05", "23:51:10", "23:51:00 to 23:52:00 (the history of that time");
    assert_resolved(host, "00:05", "23:55", "00:05:00 to 00:10:00 (the history holds only part");
    assert_resolved(host, "00:30", NULL, "--from 2020-03-02 00:30:00 is after the history");
    assert_resolved(host, "22:00", "23:00", "--to 2020-03-01 23:00:00 is before the history");
    const char *const reversed[][2] = {{"23:58", "23:55"}, {"00:05", "00:02"}, {"23:55", "23:55"},
                                       {"-1m", "-2m"},     {"00:05", "-10m"},  {"-2m", "00:01"}};
    for (size_t i = 0; i < COUNT_OF(reversed); i++)
        assert_resolved(host, reversed[i][0], reversed[i][1], "--to must be later than --from");
    fixture_free(host);
}

TEST(time_ranges_take_the_latest_day_and_survive_a_change_of_the_clocks) {
    struct fixture *host = history_from("2020-10-23 12:00", 49 * 60);
    assert_resolved(host, "11:00", "11:30", "2020-10-25 11:00:00 to 11:30:00 ()");
    assert_resolved(host, "13:00", "13:30", "2020-10-24 13:00:00 to 13:30:00 ()");
    assert_resolved(host, "18:00", "09:00", "2020-10-24 18:00:00 to 2020-10-25 09:00:00 ()");
    assert_resolved(host, "2020-10-23 13:00", "13:30", "2020-10-23 13:00:00 to 13:30:00 ()");
    assert_resolved(host, "2020-10-24 06:00", "22:00", "2020-10-24 06:00:00 to 22:00:00 ()");
    assert_resolved(host, "01:30", "03:30", "2020-10-25 01:30:00 to 03:30:00 ()");
    fixture_free(host);
}

TEST(time_ranges_without_a_clock_only_count_back) {
    struct fixture *host = history_from(NULL, 5), *file = fixture_load_text("main 1\n");
    assert_resolved(host, "-3m", "-1m", "2m00s to 4m00s ()");
    assert_resolved(host, NULL, "-9m", "--to is before the history, which runs from 0s to 5m00s");
    assert_resolved(host, "14:02", NULL, "does not say when it was made");
    assert_resolved(file, "-1m", NULL, "has no history");
    fixture_free(host);
    fixture_free(file);
}
