#include "tests/unit/unit.h"

#include "core/analysis/charts.h"
#include "core/analysis/memory_table.h"
#include "core/base/clock.h"
#include "core/collect/memory/findings.h"
#include "tests/unit/fixture.h"

static int64_t any_amount(uint64_t *seed) {
    return random_below(seed, 4) ? (int64_t)random_below(seed, 1 << 20) : 0;
}

static void add_random_process(uint64_t *seed, struct readings *readings) {
    struct memory_levels levels = {.heap = any_amount(seed), .mapped = any_amount(seed)};
    struct memory_findings findings = {.anonymous = any_amount(seed),
                                       .heap = any_amount(seed),
                                       .retained = any_amount(seed),
                                       .unsplit = any_amount(seed),
                                       .ring = any_amount(seed)};
    int64_t duplicates[PAGE_KIND_COUNT], series[SERIES_BUILTIN_COUNT] = {0};
    for (enum page_use use = 0; use < USE_COUNT; use++)
        findings.uses[use] = any_amount(seed) / 4;
    for (enum page_kind kind = 0; kind < PAGE_KIND_COUNT; kind++) {
        levels.pages[kind] = any_amount(seed);
        findings.duplicates[kind] = random_fraction(seed);
        duplicates[kind] = findings_duplicates(&findings, &levels, kind);
    }
    findings_split(&findings, &levels, duplicates, series);
    series[SERIES_RSS_ANONYMOUS] = levels.pages[PAGES_ANONYMOUS];
    series[SERIES_RSS_FILE] = levels.pages[PAGES_FILE];
    series[SERIES_RSS] =
        levels.pages[PAGES_ANONYMOUS] + levels.pages[PAGES_FILE] + levels.pages[PAGES_SHARED];
    for (size_t id = 0; id < SERIES_BUILTIN_COUNT; id++)
        readings->values[id] += series[id];
}

TEST(memory_parts_add_up_and_none_is_negative_however_stale_the_survey) {
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        struct readings readings = {.pid = round % 2};
        for (int count = readings.pid ? 1 : 3; count--;)
            add_random_process(&seed, &readings);
        struct memory_split split = memory_split_of(&readings);
        int64_t sum = 0;
        for (enum memory_part part = 0; part < PART_RESIDENT_COUNT; part++) {
            assert_true(split.parts[part] >= 0);
            sum += split.parts[part];
        }
        assert_int_equal(sum, split.resident);
        assert_true(!readings.pid || split.resident == readings.values[SERIES_RSS]);
    }
}

TEST(memory_kept_by_malloc_shrinks_between_surveys_but_never_grows) {
    const struct memory_findings findings = {.anonymous = 100, .heap = 20, .retained = 80};
    const struct {
        int64_t anonymous, heap, retained;
    } cases[] = {{100, 20, 80}, {100, 70, 30}, {25, 20, 5}, {500, 20, 80}, {500, 420, 80}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t series[SERIES_BUILTIN_COUNT] = {0}, duplicates[PAGE_KIND_COUNT] = {0};
        struct memory_levels levels = {{cases[i].anonymous}, cases[i].heap};
        findings_split(&findings, &levels, duplicates, series);
        assert_int_equal(series[SERIES_RSS_RETAINED], cases[i].retained);
        assert_int_equal(series[SERIES_RSS_HEAP], cases[i].heap);
    }
}

TEST(memory_table_tells_of_the_cgroup_for_any_process) {
    struct fixture *host = fixture_host();
    const struct reading readings[] = {
        {0, SERIES_CGROUP_MEMORY_LIMIT, 1 << 30},
        {0, SERIES_CGROUP_MEMORY_USED, 1000 << 20},
        {0, SERIES_CGROUP_MEMORY_CACHE, 10 << 20},
        {0, SERIES_CGROUP_CPU_QUOTA, SECOND / 2},
        {0, SERIES_CGROUP_PERIODS, 4},
        {0, SERIES_CGROUP_THROTTLED_PERIODS, 1},
        {0, SERIES_CGROUP_THROTTLED, 40 * MILLISECOND},
        {100, SERIES_RSS, 4096},
    };
    assert_false(chart_applies(&host->model, CHART_MEMORY_LIMIT));
    array_append(&host->batch.readings, readings, COUNT_OF(readings));
    host->batch.to = 250;
    model_append(&host->model, &host->batch);
    struct memory_table table;
    memory_table_fill(&table, &host->model, RANGE_ALL, 100);
    assert_int_equal(table.remark_count, 2);
    assert_true(table.remarks[0].is_warning && table.remarks[1].is_warning);
    assert_non_null(strstr(table.remarks[0].text, "of its 1.00GiB (98%)"));
    assert_string_equal(table.remarks[1].text,
                        "Its CPU quota of 50% throttled it for 40.0ms, in 25% of periods.");
    assert_true(chart_applies(&host->model, CHART_MEMORY_LIMIT));
    assert_true(chart_applies(&host->model, CHART_CPU_QUOTA));
    assert_false(chart_applies(&host->model, CHART_SWAP));
    fixture_free(host);
}
