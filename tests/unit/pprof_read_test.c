/* The files here are put together field by field, so that they owe nothing to our own writer. */
#include "tests/unit/fixture.h"

/* clang-format off */
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, DROP_FRAMES, KEEP_FRAMES,
       TIME, DURATION, PERIOD_TYPE, PERIOD, DEFAULT_TYPE = 14 };
enum { S_SAMPLES = 1, S_COUNT, S_CPU, S_NANOSECONDS, S_MAIN, S_WORK, S_INLINED, S_PATH, S_EXTRA };
/* clang-format on */

static void varint(struct buffer *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        array_push(out, (char)(value | 0x80));
    array_push(out, (char)value);
}

static void number(struct buffer *out, int64_t field, int64_t value) {
    varint(out, (uint64_t)field << 3);
    varint(out, (uint64_t)value);
}

static void sized(struct buffer *out, int64_t field, const char *bytes, size_t size) {
    varint(out, (uint64_t)field << 3 | 2);
    varint(out, size);
    buffer_add(out, bytes, size);
}

/* `pairs` is fields with their numbers. After INNER and a field come those of an inner message. */
enum { INNER = -1 };

static void message(struct buffer *out, int64_t field, const int64_t *pairs, size_t count) {
    struct buffer body = {0};
    for (size_t at = 0; at < count;) {
        if (pairs[at] != INNER) {
            number(&body, pairs[at], pairs[at + 1]);
            at += 2;
            continue;
        }
        struct buffer inner = {0};
        int64_t inner_field = pairs[at + 1];
        for (at += 2; at < count && pairs[at] != INNER; at += 2)
            number(&inner, pairs[at], pairs[at + 1]);
        sized(&body, inner_field, inner.items, inner.count);
        array_free(&inner);
    }
    sized(out, field, body.items, body.count);
    array_free(&body);
}

#define MESSAGE(out, field, ...) \
    message(out, field, (int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__})))

static void add_strings(struct buffer *out, const char *const *strings) {
    for (; *strings; strings++)
        sized(out, STRING, *strings, strlen(*strings));
}

#define STRINGS(out, ...) add_strings(out, (const char *const[]){__VA_ARGS__, NULL})

/* Location 1 is main, 2 is work with a function inlined, 3 has a mapping but no lines, and 4 has
 * neither. Everything is used before it is defined. */
static struct buffer cpu_profile(void) {
    struct buffer out = {0};
    MESSAGE(&out, SAMPLE, 1, 2, 1, 1, 2, 3, 2, 30000);
    MESSAGE(&out, LOCATION, 1, 1, 2, 7, INNER, 4, 1, 1, 2, 12);
    MESSAGE(&out, LOCATION, 1, 2, 2, 7, 3, 0x1234, INNER, 4, 1, 3, INNER, 4, 1, 2);
    MESSAGE(&out, LOCATION, 1, 3, 2, 7);
    MESSAGE(&out, LOCATION, 1, 4, 2, 99);
    for (int64_t id = 1; id <= 3; id++)
        MESSAGE(&out, FUNCTION, 1, id, 2, S_MAIN + id - 1);
    MESSAGE(&out, MAPPING, 1, 7, 5, S_PATH);
    MESSAGE(&out, SAMPLE_TYPE, 1, S_SAMPLES, 2, S_COUNT);
    MESSAGE(&out, SAMPLE_TYPE, 1, S_CPU, 2, S_NANOSECONDS);
    STRINGS(&out, "", "samples", "count", "cpu", "nanoseconds", "main", "work", "peek(int)",
            "/bin/app");
    return out;
}

static struct fixture *load_and_free(struct buffer *bytes) {
    struct fixture *file = fixture_load(bytes->items, bytes->count);
    array_free(bytes);
    return file;
}

TEST(pprof_reads_stacks_leaf_first_and_names_unnamed_code) {
    struct buffer bytes = cpu_profile();
    sized(&bytes, SAMPLE, BYTES("\x0a\x02\x03\x01\x12\x03\x01\xe8\x07")); /* Packed. */
    MESSAGE(&bytes, SAMPLE, 1, 4, 2, 1, 2, 2000);
    MESSAGE(&bytes, SAMPLE, 2, 1, 2, 4000);
    number(&bytes, 99, 5);
    number(&bytes, PERIOD, 10000000);
    number(&bytes, TIME, 1700000000123456789);
    number(&bytes, DURATION, 2500000000);
    struct fixture *file = load_and_free(&bytes);
    assert_folded(file, " 4\n<unknown> 2\nmain;[app] 1\nmain;work;peek(int) 30\n");
    assert_string_equal(model_text(&file->model, file->model.host.name), "app");
    assert_int_equal(file->model.host.started, 1700000000123);
    assert_int_equal(file->selection.covered.to, 2500);
    assert_int_not_equal(file->query.dataset.profile->period_name, NAME_NONE);
    fixture_free(file);
}

TEST(pprof_total_sums_magnitudes) {
    struct buffer bytes = cpu_profile();
    MESSAGE(&bytes, SAMPLE, 1, 1, 2, -1, 2, -5000);
    struct fixture *file = load_and_free(&bytes);
    assert_int_equal(file->selection.total, 35000);
    fixture_free(file);
}

TEST(pprof_default_type_is_the_named_one_or_else_the_last) {
    const int64_t cases[][2] = {{S_SAMPLES, 3}, {S_MAIN, 30000}, {0, 30000}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer bytes = cpu_profile();
        number(&bytes, DEFAULT_TYPE, cases[i][0]);
        struct fixture *file = load_and_free(&bytes);
        assert_int_equal(file->selection.total, cases[i][1]);
        fixture_free(file);
    }
}

TEST(pprof_profile_is_named_by_what_it_is) {
    static const struct {
        const char *type, *period, *leaf, *name;
        bool is_state;
    } cases[] = {
        {"samples", "cpu", "f", "cpu"},
        {"time", "wallclock", "f", "wall"},
        {"inuse_space", "space", "f", "heap", true},
        {"alloc_space", "space", "f", "allocs"},
        {"delay", "contentions", "sync.(*Mutex).Lock", "block"},
        {"delay", "contentions", "sync.(*Mutex).Unlock", "mutex"},
        {"goroutine", "goroutine", "f", "threads", true},
        {"threadcreate", "threadcreate", "f", "threadcreate"},
        {"exceptions", "", "\xff", "exceptions"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer bytes = {0};
        STRINGS(&bytes, "", cases[i].type, cases[i].period, cases[i].leaf);
        MESSAGE(&bytes, SAMPLE_TYPE, 1, 1);
        MESSAGE(&bytes, PERIOD_TYPE, 1, 2);
        MESSAGE(&bytes, FUNCTION, 1, 1, 2, 3);
        MESSAGE(&bytes, LOCATION, 1, 1, INNER, 4, 1, 1);
        MESSAGE(&bytes, SAMPLE, 1, 1, 2, 1);
        struct fixture *file = load_and_free(&bytes);
        const struct dataset *dataset = &file->query.dataset;
        assert_string_equal(model_text(&file->model, dataset->profile->name), cases[i].name);
        assert_int_equal(measure_is_state(dataset_measure(dataset)), cases[i].is_state);
        fixture_free(file);
    }
}

TEST(pprof_thread_labels_may_be_text_or_numbers) {
    struct buffer bytes = cpu_profile();
    STRINGS(&bytes, "thread_name", "thread id", "41");
    MESSAGE(&bytes, SAMPLE, 1, 1, 2, 1, 2, 1000, INNER, 3, 1, S_EXTRA, 2, S_WORK, INNER, 3, 1,
            S_EXTRA + 1, 2, S_EXTRA + 2);
    MESSAGE(&bytes, SAMPLE, 1, 1, 2, 1, 2, 2000, INNER, 3, 1, S_EXTRA + 1, 3, 42);
    struct fixture *file = load_and_free(&bytes);
    file->query.group_key = "thread";
    assert_folded(file, "[ 42];main 2\n[unnamed];main;work;peek(int) 30\n[work 41];main 1\n");
    fixture_free(file);
}

TEST(pprof_drop_frames_moves_values_to_the_caller) {
    static const char *const cases[][3] = {
        {"other|work", "", "main 30\n"},
        {"(::)?peek", "", "main;work 30\n"},
        {"w.*|peek", "work", "main;work 30\n"},
        {"main|wor", "", "main;work;peek(int) 30\n"},
        {"work{1}", "", "main;work;peek(int) 30\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer bytes = cpu_profile();
        STRINGS(&bytes, cases[i][0], cases[i][1]);
        number(&bytes, DROP_FRAMES, S_EXTRA);
        number(&bytes, KEEP_FRAMES, S_EXTRA + 1);
        struct fixture *file = load_and_free(&bytes);
        assert_folded(file, cases[i][2]);
        assert_int_equal(fixture_has_notice(file, "not applied"), i + 1 == COUNT_OF(cases));
        fixture_free(file);
    }
}

TEST(pprof_needs_types_but_no_samples) {
    struct buffer bytes = {0};
    STRINGS(&bytes, "", "cpu");
    assert_refused(bytes.items, bytes.count, "no sample types");
    MESSAGE(&bytes, SAMPLE_TYPE, 1, 1);
    struct fixture *file = load_and_free(&bytes);
    assert_folded(file, "");
    fixture_free(file);
}

TEST(pprof_that_is_inconsistent_is_refused) {
    static const struct {
        const char *bytes;
        size_t size;
        const char *cause;
    } additions[] = {
        {BYTES("\x2a\x04\x08\x09\x10\x63"), "string index is out of range"},
        {BYTES("\x12\x02\x10\x01"), "1 values for 2 sample types"},
        {BYTES("\x12\x06\x08\x09\x10\x01\x10\x01"), "location 9 is used but not defined"},
        {BYTES("\x22\x06\x08\x09\x22\x02\x08\x08"), "function 8 is used but not defined"},
        {BYTES("\x2a\x02\x10\x01"), "function has the id 0"},
        {BYTES("\x22\x02\x08\x01"), "location 1 is defined twice"},
        {BYTES("\x48\x01\x48\x02"), "joined end to end"},
        {BYTES("\x12\x01\x08"), "Sample message is malformed"},
        {BYTES("\x12\x09\x08"), "cut off"},
    };
    for (size_t i = 0; i < COUNT_OF(additions); i++) {
        struct buffer bytes = cpu_profile();
        buffer_add(&bytes, additions[i].bytes, additions[i].size);
        assert_refused(bytes.items, bytes.count, additions[i].cause);
        array_free(&bytes);
    }
    assert_refused(BYTES("\x0a\x02\x08\x00\x32\x01x"), "empty string");
}
