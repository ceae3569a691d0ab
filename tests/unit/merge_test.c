#include "tests/unit/fixture.h"

#include "core/formats/merge.h"

/* Where the merge is refused, the result has no profile and its error says why. */
static struct fixture *merge(const struct fixture *a, const struct fixture *b) {
    struct fixture *sum = fixture_empty();
    const struct dataset datasets[] = {a->query.dataset, b->query.dataset};
    if (merge_models(&sum->model, datasets, COUNT_OF(datasets), &sum->error))
        fixture_select(sum, NULL, NULL);
    return sum;
}

TEST(merge_adds_ranges_and_keeps_labels_lines_and_modules) {
    struct fixture *a = fixture_host(), *b = fixture_host();
    fixture_count(a, TRACK_CPU, 100, "main;f+g", 1000);
    fixture_tick(a, 1000);
    fixture_count(b, TRACK_CPU, 100, "before", 9000);
    fixture_tick(b, 1000);
    fixture_count(b, TRACK_CPU, 100, "main;f+g", 2000);
    fixture_count(b, TRACK_CPU, 101, "main", 4000);
    fixture_tick(b, 2000);
    fixture_select(a, "cpu", NULL);
    fixture_select(b, "cpu", NULL);
    b->query.dataset.range.from = 1000;
    struct fixture *sum = merge(a, b);
    sum->query.group_key = "thread";
    assert_folded(sum, "[server 100];main;f;g 3\n[worker 101];main 4\n");
    assert_int_equal(sum->selection.paths.count, 2);
    assert_int_equal(sum->selection.covered.to, 3000);
    assert_int_equal(sum->model.frames.modules.count, 2);
    assert_contains(fixture_write(sum, &format_text), "\tg\tserver.c:10\n");
    fixture_select(sum, "cpu", "samples");
    assert_int_equal(sum->selection.total, 3);
    fixture_free(sum);
    fixture_free(a);
    fixture_free(b);
}

TEST(merge_keeps_the_fractions_of_folded_text) {
    struct fixture *a = fixture_load_text("f 2\n"), *b = fixture_load_text("f 0.25\n");
    struct fixture *sum = merge(a, b);
    assert_true(selection_amount(&sum->selection, sum->selection.total) == 2.25);
    assert_int_equal(sum->query.dataset.profile->period_name, NAME_NONE);
    fixture_free(sum);
    fixture_free(a);
    fixture_free(b);
}

TEST(merge_never_overflows) {
    struct fixture *a = fixture_load_text("f 20000000000\n");
    struct fixture *b = fixture_load_text("g 0.666666667\n");
    struct fixture *sum = merge(a, b);
    assert_folded(sum, "f 20000000000\ng 1\n");
    fixture_free(sum);
    fixture_free(a);
    a = fixture_load_text("f 5000000000000000000\n");
    sum = merge(a, a);
    assert_contains(sum->error.message, "add up to more than 2^63");
    fixture_free(sum);
    fixture_free(a);
    fixture_free(b);
}

TEST(merge_takes_folded_text_in_the_chosen_measure) {
    struct fixture *text = fixture_load_text("main 5\n"), *host = fixture_host();
    fixture_count(host, TRACK_CPU, 100, "main", 2000);
    fixture_count(host, TRACK_HEAP, 100, "main", 64);
    fixture_tick(host, 1000);
    const char *const cases[][3] = {{"cpu", "main 7\n", "microseconds"},
                                    {"heap", "main 69\n", "inuse_space"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fixture_select(host, cases[i][0], NULL);
        struct fixture *sum = merge(text, host);
        assert_folded(sum, cases[i][1]);
        assert_int_equal(sum->query.dataset.profile->measure_count, 1);
        assert_true(fixture_has_notice(sum, cases[i][2]));
        fixture_free(sum);
    }
    fixture_free(text);
    fixture_free(host);
}

TEST(merge_refuses_unlike_profiles) {
    struct fixture *a = fixture_host(), *b = fixture_host();
    fixture_select(a, "block", NULL);
    fixture_select(b, "mutex", NULL);
    struct fixture *sum = merge(a, b);
    assert_contains(sum->error.message, "block and mutex");
    fixture_free(sum);
    fixture_select(b, "block", NULL);
    ((struct measure *)dataset_measure(&b->query.dataset))->unit =
        names_intern(&b->model.names, "cycles");
    sum = merge(a, b);
    assert_contains(sum->error.message, "input 2 has nothing to add to delay/nanoseconds");
    fixture_free(sum);
    fixture_free(a);
    fixture_free(b);
}
