#include "tests/unit/fixture.h"

#include "core/base/clock.h"
#include "core/base/json.h"

#include <stdio.h>

struct box {
    int64_t pid, tid, from, to;
    size_t position;
    const char *name;
};

struct parsed {
    cJSON *root;
    ARRAY(struct box) boxes;
};

static int compare_boxes(const void *left, const void *right) {
    const struct box *a = left, *b = right;
    return ORDER(a->pid, b->pid) ?: ORDER(a->tid, b->tid) ?: ORDER(a->from, b->from) ?: ORDER(b->to, a->to) ?: ORDER(a->position, b->position);
}

/* Checks what viewers rely on: the boxes of a track nest, and none ends where another starts. */
static struct parsed write_and_parse(struct fixture *fixture) {
    struct parsed trace = {cJSON_Parse(fixture_write(fixture, &format_trace))};
    const cJSON *event;
    assert_non_null(trace.root);
    cJSON_ArrayForEach (event, json_get(trace.root, "traceEvents"))
        if (strcmp(json_text(event, "ph"), "X") == 0)
            array_push(&trace.boxes,
                       (struct box){json_integer(event, "pid"), json_integer(event, "tid"),
                                    json_integer(event, "ts"),
                                    json_integer(event, "ts") + json_integer(event, "dur"),
                                    trace.boxes.count, json_text(event, "name")});
    array_sort(&trace.boxes, compare_boxes);
    ARRAY(int64_t) ends = {0};
    array_each (box, &trace.boxes) {
        if (box > trace.boxes.items && (box->pid != box[-1].pid || box->tid != box[-1].tid))
            ends.count = 0;
        while (ends.count && array_last(&ends) < box->from)
            ends.count--;
        assert_true(box->to > box->from && (!ends.count || box->to <= array_last(&ends)));
        array_push(&ends, box->to);
    }
    array_free(&ends);
    return trace;
}

static void release(struct parsed *trace, struct fixture *fixture) {
    cJSON_Delete(trace->root);
    array_free(&trace->boxes);
    fixture_free(fixture);
}

static void assert_box(const struct parsed *trace, const char *name, int64_t from, int64_t length) {
    size_t found = 0;
    array_each (box, &trace->boxes)
        found += strcmp(box->name, name) == 0 && box->from == from && box->to == from + length - 1;
    assert_int_equal(found, 1);
}

TEST(trace_has_turns_at_their_times_and_samples_by_slice) {
    struct fixture *host = fixture_host();
    fixture_tick(host, 250);
    fixture_turn(host, 101, NULL, "loop;guilty", 60 * MILLISECOND, 0)->start_us = 300123;
    fixture_turn(host, 101, "pay \"now\"", "inner", 90 * MILLISECOND, 0)->start_us = 330000;
    fixture_count(host, TRACK_CPU, 101, "main;parse", 20 * MILLISECOND);
    fixture_count(host, TRACK_CPU, 101, "main;draw", 30 * MILLISECOND);
    fixture_tick(host, 250);
    fixture_select(host, "cpu", NULL);
    struct parsed trace = write_and_parse(host);
    assert_box(&trace, "turn", 300123, 60000);
    assert_box(&trace, "guilty", 300123, 60000);
    assert_box(&trace, "pay \"now\"", 330000, 90000);
    assert_box(&trace, "[samples of 250ms, not in time order]", 250000, 250000);
    assert_box(&trace, "main", 250000, 50000);
    assert_int_equal(trace.boxes.items[0].tid, 101);
    assert_contains(host->written.items, "worker 101: slowest turns");
    release(&trace, host);
}

TEST(trace_boxes_nest_whatever_the_model_holds) {
    for (uint64_t seed = 1; seed <= 8; seed++) {
        struct fixture *host = fixture_host();
        uint64_t state = seed;
        for (int tick = 0; tick < 30; tick++) {
            fixture_invent(host, &state);
            for (int i = 0; i < 8; i++)
                fixture_turn(host, 101, i % 2 ? "span" : NULL, "a;b",
                             MILLISECOND + (int64_t)random_below(&state, SECOND / 2),
                             i % 4 == 1 ? TURN_NESTED : 0)
                    ->start_us += (int64_t)random_below(&state, 1000000);
            fixture_tick(host, 1000);
        }
        fixture_select(host, (const char *[]){"cpu", "wall", "allocs", "heap"}[seed % 4], NULL);
        struct parsed trace = write_and_parse(host);
        assert_true(trace.boxes.count > 240);
        release(&trace, host);
    }
}

TEST(trace_of_a_file_without_times_says_so) {
    struct fixture *file = fixture_load_text("main;parse 3\nmain 1\n");
    struct parsed trace = write_and_parse(file);
    assert_box(&trace, "[all samples, not a timeline]", 0, 4000);
    assert_box(&trace, "parse", 0, 3000);
    release(&trace, file);
}

TEST(trace_stays_within_its_size_and_keeps_the_whole_range) {
    struct fixture *host = fixture_host();
    char frames[1000];
    for (int tick = 0; tick < 80; tick++) {
        for (int i = 0; i < 240; i++) {
            snprintf(frames, sizeof frames, "main;%0900d", i);
            fixture_count(host, TRACK_CPU, 101, frames, MILLISECOND);
        }
        fixture_tick(host, 250);
    }
    fixture_select(host, "cpu", NULL);
    struct parsed trace = write_and_parse(host);
    assert_true(host->written.count < 16 << 20);
    assert_int_equal(json_integer(json_get(trace.root, "otherData"), "slices_merged_to_ms"), 1000);
    assert_box(&trace, "[samples of 1.00s, not in time order]", 19000000, 1000000);
    assert_box(&trace, "main", 19000000, 960000);
    release(&trace, host);
}
