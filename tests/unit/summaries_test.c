/* The analyses behind the views: locks, processes, memory, thread groups, charts and tags. */
#include "tests/unit/fixture.h"

#include "core/analysis/locks.h"
#include "core/analysis/memory_sites.h"
#include "core/analysis/peaks.h"
#include "core/analysis/process_summary.h"
#include "core/analysis/tag_values.h"
#include "core/analysis/thread_groups.h"
#include "core/analysis/thread_history.h"
#include "core/base/clock.h"

static const struct sample_filter everything;

static struct thread_row *add_thread(struct fixture *host, int32_t tid, enum thread_state state,
                                     const char *frames) {
    struct thread_row row = {
        .task = fixture_task(host, tid), .state = state, .stack = fixture_stack(host, frames)};
    array_push(&host->batch.threads, row);
    return &array_last(&host->batch.threads);
}

static void add_reading(struct fixture *host, int32_t pid, series_id series, int64_t value) {
    array_push(&host->batch.readings, (struct reading){pid, series, value});
}

TEST(locks_add_waits_in_progress_to_those_that_ended) {
    struct fixture *host = fixture_host();
    struct lock_summaries summaries = {0};
    name_id name = names_intern(&host->model.names, "queue_lock");
    fixture_count(host, TRACK_LOCKS, 102, "queue_lock", 200 * MILLISECOND);
    fixture_tick(host, 1000);
    add_thread(host, 100, STATE_SLEEP, "main;nap");
    struct thread_row *waiter = add_thread(host, 101, STATE_LOCK, "work;push");
    waiter->lock = name;
    waiter->blocked_by = 100;
    waiter->since = 700;
    fixture_tick(host, 1000);

    locks_summarize(&summaries, &host->model, RANGE_ALL, &everything);
    const struct lock_summary *lock = locks_find(&summaries, name);
    assert_int_equal(lock->lost_ns, 1500 * MILLISECOND);
    assert_int_equal(lock->waits, 2);
    assert_int_equal(lock->waiters, 1);
    assert_int_equal(lock->holder->state, STATE_SLEEP);
    assert_int_equal(summaries.waiting.items[0].row->task.tid, 101);

    /* Only the part of the wait within the range counts; a filter keeps the holder in sight. */
    locks_summarize(&summaries, &host->model, (struct range){1000, 2000},
                    &(struct sample_filter){.tid = 101});
    assert_int_equal(locks_find(&summaries, name)->lost_ns, SECOND);
    assert_non_null(locks_find(&summaries, name)->holder);
    locks_summarize(&summaries, &host->model, RANGE_ALL, &(struct sample_filter){.tid = 100});
    assert_null(locks_find(&summaries, name));
    locks_free(&summaries);
    fixture_free(host);
}

TEST(processes_sum_cpu_and_keep_the_last_memory) {
    struct fixture *host = fixture_host();
    process_summaries list = {0};
    for (int64_t tick = 1; tick <= 2; tick++) {
        add_thread(host, 100, STATE_RUNNING, "main")->cpu_ns = 5;
        add_thread(host, 101, tick == 2 ? STATE_ENDED : STATE_RUNNING, "work")->cpu_ns = 2;
        add_thread(host, 200, STATE_SLEEP, "main")->task.pid = 200;
        add_reading(host, 100, SERIES_RSS, 1000 * tick);
        add_reading(host, 200, SERIES_RSS, 7);
        fixture_tick(host, 1000);
    }
    process_summary_list(&host->model, RANGE_ALL, &list);
    assert_int_equal(list.count, 2);
    assert_int_equal(list.items[0].cpu_ns, 14);
    assert_int_equal(list.items[0].threads, 1);
    assert_int_equal(list.items[0].rss, 2000);
    assert_int_equal(list.items[1].rss, 7);
    array_free(&list);
    fixture_free(host);
}

static const double *figures_of(const struct fixture *host, const struct memory_sites *list,
                                const char *function) {
    array_each (site, &list->sites)
        if (strcmp(selection_name(&host->selection, site->function), function) == 0)
            return site->figures;
    return NULL;
}

TEST(memory_sites_tell_a_leak_from_a_large_table) {
    struct fixture *host = fixture_host();
    host->model.host.has_probes = true;
    struct memory_sites list = {0};
    struct range last = {1000, 2000};
    fixture_count(host, TRACK_HEAP, 100, "main;load_table;xmalloc", 9000);
    fixture_count(host, TRACK_MMAP, 100, "main;map_arena", 400);
    for (int tick = 0; tick < 2; tick++) {
        fixture_count(host, TRACK_HEAP, 100, "main;leak;xmalloc", 30);
        fixture_count(host, TRACK_ALLOCS, 100, "main;leak;xmalloc", 30);
        fixture_tick(host, 1000);
    }
    fixture_select(host, "cpu", NULL);
    memory_sites_list(&list, &host->selection, &host->query, last, 0);
    assert_int_equal(list.in_use, 9460);
    assert_int_equal(list.growth, 30);
    assert_int_equal(figures_of(host, &list, "load_table")[SITE_GROWTH], 0);
    assert_int_equal(figures_of(host, &list, "map_arena")[SITE_IN_USE], 400);
    assert_int_equal(figures_of(host, &list, "leak")[SITE_IN_USE], 60);
    assert_int_equal(figures_of(host, &list, "leak")[SITE_RATE], 30);
    memory_sites_list(&list, &host->selection, &host->query, last, 1u << SITE_RATE);
    assert_int_equal(figures_of(host, &list, "leak")[SITE_RATE], 0);
    array_free(&list.sites);
    fixture_free(host);
}

TEST(thread_groups_sum_counters_and_credit_creators) {
    struct fixture *host = fixture_host();
    struct thread_groups threads = {0};
    struct pattern search = {0};
    creators found = {0};
    add_thread(host, 100, STATE_POLL, "main;loop");
    for (int32_t tid = 101; tid <= 103; tid++) {
        struct thread_row *row = add_thread(host, tid, STATE_LOCK, "work;push");
        row->created_by = fixture_stack(host, tid == 101 ? "main;on_timer" : "main;on_request");
        row->since = tid == 102 ? 10 : 500;
        row->cpu_ns = 4;
    }
    fixture_tick(host, 1000);

    thread_groups_update(&threads, &host->model, RANGE_ALL, &everything, THREADS_BY_STACK, NULL);
    assert_int_equal(threads.groups.count, 2);
    const struct thread_group *workers = &threads.groups.items[1];
    assert_int_equal(workers->count, 3);
    assert_int_equal(workers->row.cpu_ns, 12);
    assert_int_equal(workers->row.task.tid, 102);
    assert_true(workers->has_mixed_creators);
    thread_groups_creators(&threads, &host->model, workers, &found);
    assert_int_equal(found.count, 2);
    assert_int_equal(found.items[0].count, 2);
    assert_string_equal(model_leaf_name(&host->model, found.items[0].stack), "on_request");

    assert_true(pattern_set(&search, "loop", &host->error));
    thread_groups_update(&threads, &host->model, RANGE_ALL, &everything, THREADS_APART, &search);
    assert_int_equal(threads.groups.count, 1);
    assert_int_equal(threads.state_counts[STATE_LOCK], 3);
    pattern_clear(&search);
    array_free(&found);
    thread_groups_free(&threads);
    fixture_free(host);
}

TEST(thread_history_shows_the_most_active_slice_of_a_cell) {
    static const enum thread_state states[] = {STATE_SLEEP, STATE_LOCK, STATE_SLEEP, STATE_RUNNING,
                                               STATE_SLEEP};
    struct fixture *host = fixture_host();
    struct task task = fixture_task(host, 101);
    struct map rows = {0};
    uint8_t cells[4] = {0};
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        add_thread(host, 101, states[i], "work")->cpu_ns = states[i] == STATE_RUNNING ? SECOND : 0;
        fixture_tick(host, 1000);
    }
    map_set(&rows, thread_key(&task), 1);
    /* A slice goes to the cell that starts nearest to it: the middle ones get two, the last none.
     */
    thread_history_read(&host->model.history, (struct range){0, 8000}, &rows, 4, cells);
    const uint8_t expected[] = {1 + STATE_SLEEP, 1 + STATE_LOCK,
                                HISTORY_BUSY + HISTORY_BUSY_LEVELS - 1, 0};
    assert_memory_equal(cells, expected, sizeof expected);
    map_free(&rows);
    fixture_free(host);
}

TEST(peaks_are_runs_of_slices_ranked_by_height) {
    static const int64_t loads[] = {10, 10, 60, 10, 10, 90, 80, 10, 11, 10};
    struct fixture *host = fixture_host();
    peaks found = {0};
    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        add_reading(host, 100, SERIES_CPU, loads[i] * MILLISECOND);
        fixture_tick(host, 1000);
    }
    peaks_find(&host->model, CHART_CPU, (struct range){7000, 10000}, &(struct sample_filter){0},
               &found);
    assert_int_equal(found.count, 0);
    peaks_find(&host->model, CHART_CPU, RANGE_ALL, &(struct sample_filter){0}, &found);
    assert_int_equal(found.count, 2);
    assert_int_equal(found.items[0].range.from, 5000);
    assert_int_equal(found.items[0].range.to, 7000);
    assert_int_equal(found.items[1].range.from, 2000);
    array_free(&found);
    fixture_free(host);
}

TEST(charts_leave_out_what_needs_probes) {
    struct fixture *host = fixture_host();
    host->model.host.has_probes = true;
    assert_int_equal(chart_kind_of(&host->model, CHART_MEMORY_USE).line_count, 4);
    host->model.host.has_probes = false;
    assert_int_equal(chart_kind_of(&host->model, CHART_MEMORY_USE).line_count, 1);
    fixture_free(host);
}

TEST(tag_values_come_by_size_and_then_those_of_other_profiles) {
    struct fixture *host = fixture_host();
    tag_values values = {0};
    fixture_count(host, TRACK_CPU, 100, "main", 1);
    host->tags = model_tag(&host->model, "route", "/idle");
    fixture_count(host, TRACK_OFFCPU, 100, "main", 50);
    host->tags = model_tag(&host->model, "route", "/cart");
    fixture_count(host, TRACK_CPU, 100, "main", 2);
    host->tags = model_tag(&host->model, "route", "/pay");
    fixture_count(host, TRACK_CPU, 101, "work", 4);
    fixture_tick(host, 1000);
    fixture_select(host, "cpu", NULL);
    assert_int_equal(tag_values_list(&host->query.dataset, &everything, "route", &values), 7);
    array_each (value, &values)
        buffer_format(&host->written, "%s %d;", model_text(&host->model, value->name),
                      (int)value->total);
    assert_string_equal(host->written.items, "/pay 4;/cart 2;/idle 0;");
    values.count = 0;
    tag_values_list(&host->query.dataset, &everything, "thread", &values);
    assert_string_equal(model_text(&host->model, values.items[0].name), "worker");
    array_free(&values);
    fixture_free(host);
}
