/* Following an interpreter's frames through made-up memory, and showing them. */
#include "tests/unit/fixture.h"

#include "core/analysis/stack_summary.h"
#include "core/collect/python/frames.h"
#include "core/model/interpreted.h"
#include "probes/protocol/chain_copier.h"

enum { BASE = 0x10000, STATE = BASE + 0x1000, FRAMES = BASE + 0x2000, CODES = BASE + 0x6000 };
enum { FRAME_BYTES = 128, CODE_BYTES = 256, CODE_TYPE = 0x7000, THREAD_ID = 77, ENTRY = 3 };

static uint8_t memory[0x8000];
static size_t reads;

static long read_memory(int tid, const struct iovec *to, const struct iovec *from, size_t count) {
    size_t done = 0;
    reads++;
    for (size_t i = 0; i < count; i++) {
        uint64_t at = (uintptr_t)from[i].iov_base - BASE;
        size_t size = at < sizeof memory ? MIN(from[i].iov_len, sizeof memory - at) : 0;
        if (size)
            memcpy(to[i].iov_base, memory + at, size);
        done += size;
        if (size < from[i].iov_len)
            break;
    }
    return done ? (long)done : -1;
}

static void put(uint64_t address, uint64_t word) {
    memcpy(memory + (address - BASE), &word, sizeof word);
}

static uint64_t frame_at(size_t depth) {
    return FRAMES + depth * FRAME_BYTES;
}

/* A thread of 3.13 that has entered the loop once, and is `depth` calls deep. */
static struct chain_copier *make_thread(size_t depth) {
    const struct python python = {.layout = *python_layout_of(13), .code_type = CODE_TYPE};
    const struct python_layout *layout = &python.layout;
    memset(memory, 0, sizeof memory);
    put(STATE + layout->thread.id, THREAD_ID);
    put(STATE + layout->thread.frame, frame_at(depth));
    memory[FRAMES - BASE + layout->frame.owner] = ENTRY;
    for (size_t i = 1; i <= depth; i++) {
        uint64_t code = CODES + i * CODE_BYTES;
        put(frame_at(i) + layout->frame.code, code);
        put(frame_at(i) + layout->frame.previous, frame_at(i - 1));
        put(frame_at(i) + PYTHON_FRAME_INSTRUCTION, code + layout->code.bytecode + 2 * i);
        put(code, 1);
        put(code + PYTHON_OBJECT_TYPE, CODE_TYPE);
        put(code + PYTHON_OBJECT_SIZE, 28);
    }
    struct chain_copier *copier = memory_zeroed(1, sizeof *copier);
    copier->plan = python_plan(&python);
    copier->read = read_memory;
    return copier;
}

static void copy(struct chain_copier *copier) {
    reads = 0;
    chain_walk(copier, STATE, copier->plan.thread.id, THREAD_ID);
    chain_identify(copier);
}

TEST(interpreter_chain_has_each_frame_and_the_anchor) {
    struct chain_copier *copier = make_thread(20);
    copy(copier);
    assert_int_equal(copier->chain.status, CHAIN_WHOLE);
    assert_int_equal(copier->chain.count, 21);
    for (int i = 0; i < 20; i++) {
        assert_int_not_equal(copier->links[i].code, 0);
        assert_int_equal(copier->links[i].offset, 2 * (20 - i));
    }
    assert_int_equal(copier->links[20].kind, LINK_ANCHOR);
    assert_int_equal(copier->links[20].address, FRAMES);
    free(copier);
}

TEST(interpreter_code_that_was_freed_or_replaced_loses_its_hash) {
    struct chain_copier *copier = make_thread(3);
    copy(copier);
    struct chain_link before[3];
    memcpy(before, copier->links, sizeof before);
    put(CODES + 3 * CODE_BYTES, 0);
    put(CODES + 2 * CODE_BYTES + python_layout_of(13)->code.version, 5);
    copy(copier);
    assert_int_equal(copier->links[0].code, 0);
    assert_int_not_equal(copier->links[1].code, before[1].code);
    assert_int_equal(copier->links[2].code, before[2].code);
    free(copier);
}

TEST(interpreter_chain_that_loops_or_leads_nowhere_is_unread) {
    const uint64_t ends[] = {frame_at(9), frame_at(2), 0xdead0000, frame_at(1) + 1, 0};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct chain_copier *copier = make_thread(10);
        put(frame_at(2) + copier->plan.frame.previous, ends[i]);
        copy(copier);
        assert_int_equal(copier->chain.status, CHAIN_UNREAD);
        assert_int_equal(copier->chain.count, 0);
        free(copier);
    }
}

/* The host may write over the plan too. The sanitizers watch the buffers. */
TEST(interpreter_copying_ends_whatever_the_memory_and_the_plan_hold) {
    uint64_t seed = 17;
    size_t followed = 0;
    for (int round = 0; round < 2000; round++) {
        struct chain_copier *copier = make_thread(30);
        for (int i = 0; i < 40; i++)
            put(BASE + 8 * random_below(&seed, sizeof memory / 8),
                BASE + 8 * random_below(&seed, sizeof memory / 7));
        for (int i = 0; i < round % 8; i++)
            ((uint8_t *)&copier->plan)[random_below(&seed, sizeof copier->plan)] =
                (uint8_t)random_below(&seed, 256);
        copy(copier);
        assert_in_range(copier->chain.count, 0, CHAIN_MAX_LINKS);
        assert_true(reads < 1000);
        if (copier->chain.count) {
            struct chain_code code = {0};
            uint8_t *parts = memory_zeroed(1, chain_measure_code(copier, copier->links, &code) + 1);
            chain_copy_parts(copier, copier->links, &code, parts);
            free(parts);
            followed++;
        }
        free(copier);
    }
    assert_true(followed > 500);
}

/* The table and the lines are those that CPython 3.11 gives for one function. */
TEST(interpreter_python_lines_are_those_of_co_lines) {
    static const uint8_t table[] =
        "\x80\x00\xd8\x08\x09\x80\x41\xf0\x02\x04\x05\x0d\xdd\x0c\x0d\x88\x61\xd8\x0e\x0f\xf1\x03"
        "\x01\x0d\x11\xf4\x00\x01\x0d\x11\x88\x01\x88\x01\xf8\xe5\x0b\x0c\xf0\x00\x01\x05\x0d\xf0"
        "\x00\x01\x05\x0d\xf0\x00\x01\x05\x0d\xd8\x08\x0c\x88\x04\xf0\x03\x01\x05\x0d\xf8\xf8\xf8"
        "\xf0\x50\x02\x00\x0d\x0e\xd8\x07\x08\xf1\x03\x01\x0d\x09\xf0\x00\x01\x05\x0a";
    static const struct code_line expected[] = {{2, 1},  {6, 2},   {8, 3},   {22, 4}, {24, 5},
                                                {42, 4}, {44, 0},  {62, 6},  {66, 7}, {68, 6},
                                                {74, 0}, {76, 78}, {78, 79}, {84, 78}};
    code_lines lines = {0};
    python_decode_lines(table, sizeof table - 1, 1, &lines);
    assert_int_equal(lines.count, COUNT_OF(expected));
    assert_memory_equal(lines.items, expected, sizeof expected);
    array_free(&lines);
}

static frame_id add_frame(struct model *model, module_id module, const char *name,
                          const char *file) {
    struct source_line line = {names_intern(&model->names, name),
                               names_intern(&model->names, file)};
    return frames_add(&model->frames, module, 0, &line, 1);
}

static module_id add_file(struct model *model, const char *path) {
    return frames_add_module(&model->frames, (struct module){names_intern(&model->names, path)});
}

TEST(interpreter_frames_are_folded_and_the_summary_is_the_programs_own) {
    struct fixture *fixture = fixture_host();
    struct model *model = &fixture->model;
    module_id python = interpreted_add_module(model, "Python", "python3.11");
    frame_id loop = add_frame(model, add_file(model, "/usr/bin/python3.11"), "loop", "");
    frame_id own = add_frame(model, python, "checkout", "/srv/shop.py");
    frame_id package = add_frame(model, python, "post", "/v/lib/python3.11/site-packages/web.py");
    frame_id standard = add_frame(model, python, "compress", "/usr/lib/python3.11/gzip.py");
    frame_id native = add_frame(model, add_file(model, "/opt/lib/libz.so"), "deflate", "");
    const frame_id frames[] = {loop, own, package, loop, standard, loop, native};
    const struct {
        size_t first, depth, shown;
        const char *summary;
    } cases[] = {
        {0, 7, 4, "checkout"}, {2, 4, 2, "post"}, {3, 3, 1, "compress"}, {5, 2, 2, "deflate"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        stack_id stack = stacks_intern(&model->stacks, frames + cases[i].first, cases[i].depth);
        shown_frames shown = {0};
        resolver_list_frames(model, stack, STACK_WHOLE, &shown);
        assert_int_equal(shown.count, cases[i].shown);
        resolver_list_frames(model, stack, STACK_WITH_INTERPRETER, &shown);
        assert_int_equal(shown.count, cases[i].depth);
        assert_string_equal(stack_summary_function(model, stack, true), cases[i].summary);
        array_free(&shown);
    }
    fixture_free(fixture);
}
