#include "tests/unit/fixture.h"

#include "core/analysis/threads.h"
#include "core/analysis/tree.h"

static function_id function_named(const struct fixture *fixture, const char *name) {
    return names_find(&fixture->selection.functions, name);
}

static struct function_total total_of(const struct fixture *fixture, const function_totals *totals,
                                      const char *name) {
    array_each (total, totals)
        if (total->function == function_named(fixture, name))
            return *total;
    return (struct function_total){0};
}

TEST(functions_count_recursion_once) {
    struct fixture *file = fixture_load_text("main;sort;sort;sort 5\nmain;sort;less 2\nmain 1\n");
    function_totals totals = {0};
    functions_total(&file->selection, &totals);
    assert_int_equal(totals.count, 3);
    assert_int_equal(total_of(file, &totals, "sort").flat, 5);
    assert_int_equal(total_of(file, &totals, "sort").cum, 7);
    assert_int_equal(total_of(file, &totals, "main").cum, 8);
    array_free(&totals);
    fixture_free(file);
}

TEST(functions_have_callers_and_callees) {
    struct fixture *file = fixture_load_text("a;f;x 1\nb;f;x 2\nb;f;f;f;y 4\nb;x 8\n");
    function_totals around[NEIGHBOUR_KINDS] = {0};
    struct function_total own =
        functions_around(&file->selection, function_named(file, "f"), around);
    assert_int_equal(own.cum, 7);
    assert_int_equal(own.flat, 0);
    assert_int_equal(around[CALLERS].count, 3);
    assert_int_equal(total_of(file, &around[CALLERS], "b").cum, 6);
    assert_int_equal(total_of(file, &around[CALLERS], "f").cum, 4);
    assert_int_equal(total_of(file, &around[CALLEES], "x").cum, 3);
    assert_int_equal(total_of(file, &around[CALLEES], "y").cum, 4);
    assert_int_equal(functions_around(&file->selection, function_named(file, "x"), around).flat,
                     11);
    array_free(&around[CALLERS]);
    array_free(&around[CALLEES]);
    fixture_free(file);
}

TEST(functions_find_the_site_behind_allocation_wrappers) {
    struct fixture *file = fixture_load_text("main;load;xstrdup;malloc 1\n"
                                             "main;load;std::vector::grow;operator new 2\n"
                                             "main;load;opendir;__alloc_dir 16\n"
                                             "main;load;_IO_new_fopen;__fopen_internal 32\n"
                                             "main;report_on_malloc_use 4\n"
                                             "calloc 8\n");
    function_totals totals = {0};
    functions_allocation_sites(&file->selection, &totals);
    assert_int_equal(totals.count, 3);
    assert_int_equal(total_of(file, &totals, "load").flat, 51);
    assert_int_equal(total_of(file, &totals, "report_on_malloc_use").flat, 4);
    assert_int_equal(total_of(file, &totals, "calloc").flat, 8);
    array_free(&totals);
    fixture_free(file);
}

TEST(tree_has_children_in_order_and_grows_from_either_end) {
    struct fixture *file = fixture_load_text("main;z;leaf 5\nmain;a;leaf 2\nmain 1\n");
    struct tree tree = {0};
    tree_reset(&tree, &file->selection);
    struct tree_node root =
        tree_expand(&tree, tree_child(&tree, TREE_ROOT, function_named(file, "main")));
    assert_true(root.value == 8 && root.self == 1 && root.child_count == 2);
    assert_int_equal(tree.nodes.items[root.first_child].function, function_named(file, "a"));
    node_id heaviest = tree_find(&tree, function_named(file, "leaf"));
    assert_int_equal(tree.nodes.items[heaviest].parent, root.first_child + 1);
    assert_int_equal(tree_child(&tree, TREE_ROOT, function_named(file, "leaf")), TREE_ROOT);

    file->query.inverted = true;
    fixture_select(file, NULL, NULL);
    tree_reset(&tree, &file->selection);
    struct tree_node leaf =
        tree_expand(&tree, tree_child(&tree, TREE_ROOT, function_named(file, "leaf")));
    assert_true(leaf.value == 7 && leaf.self == 0 && leaf.child_count == 2);
    tree_free(&tree);
    fixture_free(file);
}

TEST(selection_focuses_hides_and_zooms) {
    struct fixture *file = fixture_load_text("main;read;copy 1\nmain;Write;copy 2\nidle 4\n");
    struct pattern focus = {0}, hide = {0};
    file->query.focus = &focus;
    file->query.hide = &hide;
    assert_true(pattern_set(&focus, "^cop", &file->error));
    assert_folded(file, "main;Write;copy 2\nmain;read;copy 1\n");
    assert_true(pattern_set(&hide, "write", &file->error));
    assert_folded(file, "main;read;copy 1\n");
    assert_true(file->selection.total == 1 && file->selection.unfiltered_total == 7);
    pattern_clear(&focus);
    pattern_clear(&hide);
    file->query.zoom = (const char *const[]){"copy", "Write"};
    file->query.zoom_depth = 2;
    assert_folded(file, "");
    file->query.inverted = true;
    assert_folded(file, "main;Write;copy 2\n");
    fixture_free(file);
}

TEST(selection_narrows_to_threads_and_groups_them) {
    struct fixture *host = fixture_host();
    fixture_count(host, TRACK_CPU, 100, "main;serve+peek", 1000);
    fixture_count(host, TRACK_CPU, 101, "work", 2000);
    fixture_count(host, TRACK_CPU, 102, "work", 4000);
    fixture_tick(host, 250);
    fixture_select(host, "cpu", NULL);
    assert_folded(host, "main;serve;peek 1\nwork 6\n");
    host->query.hides_inlined = true;
    host->query.group_key = "thread";
    assert_folded(host, "[server 100];main;serve 1\n[worker 101];work 2\n[worker 102];work 4\n");
    host->query.group_key = "process";
    host->query.filter.tid = 102;
    assert_folded(host, "[server 100];work 4\n");
    fixture_free(host);
}

TEST(selection_scales_a_base_by_duration_but_not_a_state) {
    struct fixture *host = fixture_host();
    fixture_count(host, TRACK_CPU, 100, "steady", 40000);
    fixture_count(host, TRACK_CPU, 100, "gone", 8000);
    fixture_count(host, TRACK_HEAP, 100, "cache", 100);
    fixture_tick(host, 4000);
    fixture_count(host, TRACK_CPU, 100, "steady", 10000);
    fixture_count(host, TRACK_HEAP, 100, "cache", 50);
    fixture_tick(host, 1000);
    const char *const types[] = {"heap", "cpu"};
    const char *const expected[] = {"cache 100 150\n", "gone 2 0\nsteady 10 10\n"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        fixture_select(host, types[i], NULL);
        host->query.base = host->query.dataset;
        host->query.base.range.to = host->query.dataset.range.from = 4000;
        assert_folded(host, expected[i]);
    }
    assert_int_equal(host->selection.scaling, BASE_BY_DURATION);
    host->query.scale = SCALE_TOTAL;
    assert_folded(host, "gone 2 0\nsteady 8 10\n");
    fixture_free(host);
}

/* A job whose reading takes 500 ms, and whose sorting takes `sort_ms`. */
static struct fixture *job(int64_t sort_ms, const char *end_reason) {
    struct fixture *host = fixture_host();
    host->model.host.has_probes = true;
    host->model.end_reason = names_intern(&host->model.names, end_reason);
    fixture_count(host, TRACK_CPU, 100, "read", 500000);
    fixture_tick(host, 500);
    fixture_count(host, TRACK_CPU, 100, "sort", sort_ms * 1000);
    fixture_tick(host, sort_ms);
    fixture_select(host, "cpu", NULL);
    return host;
}

static enum base_scaling scaling_against(struct fixture *dataset, const struct fixture *base) {
    dataset->query.base = base->query.dataset;
    selection_update(&dataset->selection, &dataset->query);
    return dataset->selection.scaling;
}

TEST(selection_leaves_whole_runs_unscaled_also_in_files) {
    struct fixture *before = job(500, "exited with status 0"),
                   *after = job(1500, "exited with status 1");
    const struct format *const formats[] = {&format_recording, &format_pprof};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct fixture *file = fixture_reload(before, formats[i]);
        assert_int_equal(scaling_against(after, file), BASE_WHOLE_RUNS);
        assert_folded(after, "read 500 500\nsort 500 1500\n");
        selection_free(&after->selection);
        selection_init(&after->selection);
        fixture_free(file);
    }
    fixture_free(before);
    fixture_free(after);
}

TEST(selection_scales_by_duration_what_is_less_than_a_whole_run) {
    enum { RUNNING, KILLED, ATTACHED, INTERRUPTED, HEAD, TAIL, CROPPED, CASES };
    for (int kind = 0; kind < CASES; kind++) {
        struct fixture *whole = job(500, "exited with status 0");
        struct fixture *part = job(1500, kind == RUNNING  ? ""
                                         : kind == KILLED ? "killed by SIGTERM"
                                                          : "exited with status 0");
        part->model.host.has_probes = kind != ATTACHED;
        part->model.runs = kind == INTERRUPTED ? RUNS_CUT_SHORT : RUNS_UNSAID;
        if (kind == HEAD)
            part->query.dataset.range.to = 500;
        if (kind == TAIL)
            part->query.dataset.range.from = 500;
        if (kind == CROPPED)
            history_crop(&part->model.history, (struct range){500, RANGE_END},
                         &part->model.catalog);
        struct fixture *file = fixture_reload(part, &format_pprof);
        assert_int_equal(scaling_against(part, whole), BASE_BY_DURATION);
        assert_int_equal(scaling_against(whole, part), BASE_BY_DURATION);
        assert_int_equal(scaling_against(file, whole), BASE_BY_DURATION);
        fixture_free(file);
        fixture_free(part);
        fixture_free(whole);
    }
}

TEST(selection_keeps_the_small_stacks_of_a_base_that_it_scales_down) {
    struct buffer text = {0};
    for (int i = 0; i < 1000; i++)
        buffer_format(&text, "main;tail;f%d 1\n", i);
    buffer_add_text(&text, "main;hot 1000\n");
    struct fixture *base = fixture_load_text(text.items);
    struct fixture *file = fixture_load_text("main;tail;f0 100\nmain;hot 100\n");
    file->query.base = base->query.dataset;
    file->query.scale = SCALE_TOTAL;
    fixture_select(file, NULL, NULL);
    function_totals totals = {0};
    functions_total(&file->selection, &totals);
    assert_int_equal(file->selection.base_total, 200);
    assert_int_equal(total_of(file, &totals, "tail").base_cum, 100);
    assert_int_equal(total_of(file, &totals, "hot").base_cum, 100);
    array_free(&totals);
    array_free(&text);
    fixture_free(file);
    fixture_free(base);
}

TEST(dataset_takes_any_measure_by_its_position) {
    struct fixture *file = fixture_load_text("a 1\n");
    struct profile *profile = file->model.catalog.profiles.items;
    while (profile->measure_count < 12)
        profile->measures[profile->measure_count++] = profile->measures[0];
    fixture_select(file, NULL, "11");
    assert_int_equal(file->query.dataset.measure, 11);
    assert_false(dataset_choose(&file->query.dataset, &file->model, NULL, "12", &file->error));
    fixture_free(file);
}

TEST(dataset_of_folded_text_meets_the_base_of_the_type_asked_for) {
    struct fixture *file = fixture_load_text("a 1\n"), *host = fixture_host();
    const char *const cases[][2] = {{NULL, "cpu"}, {"samples", "cpu"}, {"heap", "heap"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct dataset base;
        fixture_select(file, cases[i][0], NULL);
        assert_true(dataset_match(&base, &host->model, &file->query.dataset, &file->error));
        assert_string_equal(model_text(&host->model, base.profile->name), cases[i][1]);
    }
    fixture_free(file);
    fixture_free(host);
}

TEST(threads_deadlock_only_in_a_settled_cycle) {
    struct fixture *host = fixture_host();
    thread_rows *rows = &host->batch.threads;
    const int32_t blockers[] = {101, 102, 101};
    for (int32_t i = 0; i < 3; i++)
        array_push(rows, (struct thread_row){.task = fixture_task(host, 100 + i),
                                             .state = STATE_LOCK,
                                             .blocked_by = blockers[i],
                                             .since = 1000});
    rows->items[1].lock = names_intern(&host->model.names, "queue_lock");
    assert_false(threads_find_deadlock(&host->model, rows, 1100, &host->written));
    assert_true(threads_find_deadlock(&host->model, rows, 2000, &host->written));
    assert_string_equal(host->written.items, "worker 101 -> (queue_lock) worker 102 -> worker 101");
    rows->items[2].state = STATE_RUNNING;
    assert_false(threads_find_deadlock(&host->model, rows, 2000, &host->written));
    fixture_free(host);
}
