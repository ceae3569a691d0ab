#include "tests/unit/unit.h"

#include "core/analysis/charts.h"
#include "core/analysis/memory_groups.h"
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

/* Three processes that hold 10, 20 and 40 bytes more at each tick. The two workers share 5 with
 * their parent, and each allocates for a tenant. */
static struct fixture *host_with_workers(void) {
    struct fixture *host = fixture_host();
    for (int64_t tick = 1; tick <= 3; tick++) {
        for (int32_t i = 0; i < 3; i++) {
            name_id name = names_intern(&host->model.names, i ? "worker" : "parent");
            struct task task = {100 + i, 100 + i, name, name};
            array_push(&host->batch.threads, (struct thread_row){task, STATE_POLL});
            array_push(&host->batch.readings,
                       (struct reading){task.pid, SERIES_RSS, tick * 10 << i});
            array_push(&host->batch.readings,
                       (struct reading){task.pid, SERIES_DUPLICATE_FILE, i ? 5 : 0});
            host->tags = i ? model_tag(&host->model, "tenant", i == 1 ? "acme" : "zed") : TAGS_NONE;
            fixture_count(host, TRACK_HEAP, 100, "run;keep", 1 << i);
            array_last(&host->batch.samples).task = task;
        }
        fixture_tick(host, 250);
    }
    return host;
}

TEST(memory_tags_choose_processes_and_divide_the_heap) {
    static const char *const cases[][3] = {
        {NULL, NULL, "200 +70"},
        {NULL, "process", "200 +70, resident [worker] 170 +60, resident [parent] 30 +10"},
        {"process=work", "pid", "170 +60, resident [102] 115 +40, resident [101] 55 +20"},
        {"pid=101", "pid", "60 +20, resident [101] 60 +20"},
        {"process=work", "tenant", "170 +60, heap [zed] 12 +4, heap [acme] 6 +2"},
        {"tenant=acme", NULL, "200 +70, heap [tagged] 6 +2, mmap [tagged] 0 +0"},
        {"tenant=acme", "pid", "200 +70, heap [101] 6 +2"},
        {"title=.", NULL, ""},
    };
    const struct range range = {500, RANGE_END};
    struct fixture *host = host_with_workers();
    host->model.host.has_probes = true;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct tag_filter tags = {0};
        struct process_choice processes;
        struct memory_table table;
        memory_groups groups = {0};
        struct buffer told = {0};
        assert_true(!cases[i][0] || tag_filter_add(&tags, cases[i][0], &host->error));
        if (process_choice_make(&processes, &host->model, range, 0, &tags)) {
            memory_table_fill_chosen(&table, &host->model, range, &processes);
            memory_groups_list(&host->model, range, &processes, &tags, cases[i][1], &groups);
            buffer_format(&told, "%d %+d", (int)table.whole.bytes, (int)table.whole.growth);
        }
        array_each (group, &groups)
            buffer_format(&told, ", %s %s %d %+d", group->of, group->name.text, (int)group->bytes,
                          (int)group->growth);
        assert_string_equal(buffer_text(&told), cases[i][2]);
        array_free(&told);
        array_free(&groups);
        process_choice_free(&processes);
        tag_filter_clear(&tags);
    }
    fixture_free(host);
}
