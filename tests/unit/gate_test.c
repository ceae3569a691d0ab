#include "tests/unit/fixture.h"

#include "core/analysis/gate.h"
#include "core/analysis/scaling.h"

#include <math.h>
#include <stdio.h>

/* The verdict and the names, such as "failed total sort parse+", where + is with callees. */
static const char *judge(struct fixture *base, struct fixture *run, double percent) {
    static const char *const verdicts[] = {"passed", "unsure", "failed"};
    static char text[4096];
    run->query.base = base->query.dataset;
    selection_update(&run->selection, &run->query);
    struct gate gate = gate_judge(&run->selection, percent);
    struct buffer words = {0};
    buffer_format(&words, "%s%s", verdicts[gate.verdict],
                  gate.total.verdict == GATE_FAILED ? " total" : "");
    array_each (growth, &gate.functions)
        buffer_format(&words, " %s%s", selection_name(&run->selection, growth->function),
                      growth->is_flat ? "" : "+");
    snprintf(text, sizeof text, "%.*s", (int)words.count, words.items);
    array_free(&words);
    gate_free(&gate);
    fixture_free(run);
    fixture_free(base);
    return text;
}

static const char *judge_text(const char *base, const char *run, double percent) {
    return judge(fixture_load_text(base), fixture_load_text(run), percent);
}

TEST(gate_needs_growth_over_both_the_limit_and_the_noise) {
    const char *base = "main;read 50000\nmain;sort 50000\n";
    assert_string_equal(judge_text(base, "main;read 50001\nmain;sort 59999\n", 10), "passed");
    assert_string_equal(judge_text(base, "main;read 50000\nmain;sort 60001\n", 10),
                        "failed total sort");
    assert_string_equal(judge_text("main;read 5\nmain;sort 5\n", "main;read 5\nmain;sort 8\n", 10),
                        "unsure sort");
}

TEST(gate_names_the_innermost_function_that_holds_the_growth) {
    const char *base = "main;read 5001\nmain;parse;a 1000\nmain;parse;b 1000\n";
    assert_string_equal(
        judge_text(base, "main;read 4001\nmain;parse;a 1500\nmain;parse;b 1500\n", 10),
        "failed parse+");
    assert_string_equal(judge_text(base, "main;read 5001\nmain;new 2000\n", 10), "failed new");
}

TEST(gate_finds_the_period_in_bare_numbers) {
    assert_string_equal(judge_text("a 50505050\nb 40404040\n", "a 50505050\nb 70707070\n", 10),
                        "unsure b");
}

static int draw_poisson(uint64_t *seed, double mean) {
    int count = -1;
    for (double time = 0; time < mean; count++)
        time -= log(1 - random_fraction(seed));
    return count;
}

struct program {
    int functions;
    double samples; /* In a run, at a period of 1 ms. */
};

/* The first function also does `extra` of the usual total. */
static struct fixture *simulate(uint64_t *seed, struct program program, int period_ms,
                                double extra) {
    struct fixture *host = fixture_host();
    /* The machine's speed differs by up to 2% either way. */
    double samples = program.samples / period_ms * (0.98 + 0.04 * random_fraction(seed));
    for (int i = 0; i < program.functions; i++) {
        char stack[40];
        snprintf(stack, sizeof stack, "main;stage%d;f%d", i % 4, i);
        double share = 1.0 / program.functions + (i ? 0 : extra);
        for (int count = draw_poisson(seed, samples * share); count > 0; count--)
            fixture_count(host, TRACK_CPU, 100, stack, period_ms * 1000000L);
    }
    fixture_tick(host, 1000);
    fixture_select(host, "cpu", NULL);
    return host;
}

TEST(gate_passes_the_same_program_19_times_in_20) {
    enum { PAIRS = 200 };
    static const struct {
        struct program program;
        int base_period_ms, period_ms;
        double percent;
    } cases[] = {{{3, 30}, 1, 1, 10},
                 {{8, 300}, 1, 1, 10},
                 {{60, 400}, 1, 1, 0},
                 {{20, 400}, 1, 10, 1},
                 {{20, 400}, 10, 1, 1}};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int failures = 0;
        for (int pair = 0; pair < PAIRS; pair++) {
            struct fixture *base = simulate(&seed, cases[i].program, cases[i].base_period_ms, 0);
            struct fixture *run = simulate(&seed, cases[i].program, cases[i].period_ms, 0);
            failures += *judge(base, run, cases[i].percent) == 'f';
        }
        assert_in_range(failures, 0, PAIRS / 20);
    }
}

TEST(gate_catches_a_function_that_adds_a_fifth) {
    uint64_t seed = 2;
    for (int pair = 0; pair < 20; pair++) {
        struct fixture *base = simulate(&seed, (struct program){20, 1000}, 1, 0);
        const char *verdict = judge(base, simulate(&seed, (struct program){20, 1000}, 1, 0.2), 10);
        assert_contains(verdict, "failed");
        assert_contains(verdict, " f0");
    }
}

static struct fixture *heap_of(int64_t bytes, int64_t error) {
    struct fixture *host = fixture_host();
    fixture_count(host, TRACK_HEAP, 100, "main;cache", bytes);
    fixture_count(host, TRACK_HEAP_VARIANCE, 100, "main;cache",
                  error * error / VALUE_VARIANCE_UNIT);
    fixture_tick(host, 1000);
    fixture_select(host, "heap", NULL);
    return host;
}

TEST(gate_takes_a_heaps_noise_from_its_variances) {
    assert_string_equal(judge(heap_of(1000000, 200000), heap_of(1300000, 200000), 10),
                        "unsure cache");
    assert_string_equal(judge(heap_of(1000000, 20000), heap_of(1300000, 20000), 10),
                        "failed total cache");
}

static struct fixture *busy_for(int64_t milliseconds, int64_t value) {
    struct fixture *host = fixture_host();
    fixture_count(host, TRACK_CPU, 100, "main", value);
    fixture_tick(host, milliseconds);
    fixture_select(host, "cpu", NULL);
    return host;
}

TEST(scaling_does_as_it_is_asked_or_says_why_not) {
    static const int64_t totals[] = {
        [SCALE_AUTO] = 2000, [SCALE_NONE] = 1000, [SCALE_DURATION] = 2000, [SCALE_TOTAL] = 7000};
    struct fixture *base = busy_for(1000, 1000), *run = busy_for(2000, 7000),
                   *text = fixture_load_text("main 1\n");
    for (enum scale_choice scale = 0; scale < COUNT_OF(totals); scale++) {
        run->query.base = base->query.dataset;
        run->query.scale = scale;
        selection_update(&run->selection, &run->query);
        assert_int_equal(run->selection.base_total, totals[scale]);
        assert_true(scaling_check(scale, &run->query.dataset, &base->query.dataset, &run->error));
        assert_int_equal(
            scaling_check(scale, &run->query.dataset, &text->query.dataset, &run->error),
            scale == SCALE_AUTO || scale == SCALE_TOTAL);
    }
    fixture_free(text);
    fixture_free(run);
    fixture_free(base);
}
