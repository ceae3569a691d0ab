/* The walk, over made-up code and stacks. Function N has the addresses from N * 0x1000. */
#include "tests/unit/unit.h"

#include "core/base/array.h"
#include "core/unwind/frame_search.h"

enum function { ROOT = 1, SMALL, FRAMED, NO_DATA, SIGNAL, FIBER, ANY, FUNCTION_COUNT = ANY + 32 };
enum { STACK = 0x700000, RBX = 3 };

/* A return address in `caller`, after a call to `callee`. */
#define CALL(caller, callee) ((caller)*UINT64_C(0x1000) + 0x100 + (callee))
#define WORD(index) (STACK + 8 * (uint64_t)(index))

static struct rule rules[FUNCTION_COUNT] = {
    [ROOT] = {RULE_ROOT},
    /* push %rbx */
    [SMALL] = {RULE_CALL,
               {16, 0, REGISTER_STACK},
               0,
               REGISTERS_PRESERVED & ~(1 << RBX),
               2,
               {{-16, RBX, BASE_CFA, true}, {-8, REGISTER_PC, BASE_CFA, true}}},
    [FRAMED] = {RULE_CALL,
                {16, 0, REGISTER_FRAME},
                0,
                1 << RBX,
                2,
                {{-16, REGISTER_FRAME, BASE_CFA, true}, {-8, REGISTER_PC, BASE_CFA, true}}},
    [NO_DATA] = {RULE_NONE},
    /* The interrupted stack pointer and pc are the first two words. */
    [SIGNAL] = {RULE_SIGNAL,
                {0, 0, REGISTER_STACK, true},
                0,
                0,
                1,
                {{8, REGISTER_PC, REGISTER_STACK, true}}},
    [FIBER] = {RULE_TRAMPOLINE},
};

static const struct rule *rule_at(void *context, uint64_t address) {
    return address >= 0x1000 && address / 0x1000 < FUNCTION_COUNT ? &rules[address / 0x1000] : NULL;
}

/* The context is 0x100 bytes of code for every function, or NULL. */
static bool function_at(void *context, uint64_t address, struct callee *function) {
    *function = (struct callee){address / 0x1000 * 0x1000, NULL, context, context ? 0x100 : 0};
    return true;
}

static enum call_match match_call(void *context, uint64_t address, const struct callee *function) {
    if (!rule_at(context, address))
        return MATCH_NO_CALL;
    return address % 0x100 == function->address / 0x1000 ? MATCH_CALLS : MATCH_CALLS_OTHER;
}

struct walked {
    struct stack_memory memory;
    struct walk walk;
    size_t count;
    uint64_t functions[64], sps[64];
};

static void start(struct walked *walked, uint64_t pc, const uint64_t *words, size_t size) {
    static const struct walk_callbacks callbacks = {rule_at, function_at, match_call};
    *walked =
        (struct walked){{(const uint8_t *)words, STACK, size}, {&callbacks, NULL, &walked->memory}};
    registers_set(&walked->walk.registers, REGISTER_PC, pc);
    registers_set(&walked->walk.registers, REGISTER_STACK, STACK);
}

static enum walk_status finish(struct walked *walked) {
    enum walk_status status = WALK_NEXT;
    while (status == WALK_NEXT) {
        const struct rule *rule = rule_at(NULL, walk_address(&walked->walk));
        assert_non_null(rule);
        assert_true(walked->count < COUNT_OF(walked->sps));
        walked->functions[walked->count] = (uint64_t)(rule - rules);
        walked->sps[walked->count++] = walk_sp(&walked->walk);
        status = walk_step(&walked->walk, rule);
        if (status == WALK_NEEDS_FRAME_POINTER)
            status = frame_search_step(&walked->walk, rule);
    }
    return status;
}

#define assert_each(walked, field, ...)                                 \
    do {                                                                \
        const uint64_t expected[] = {__VA_ARGS__};                      \
        assert_int_equal((walked).count, COUNT_OF(expected));           \
        assert_memory_equal((walked).field, expected, sizeof expected); \
    } while (0)

TEST(walk_gives_each_frame_its_stack_pointer_and_registers) {
    const uint64_t words[] = {77, CALL(FRAMED, SMALL), 0, 0, 88, CALL(ROOT, FRAMED)};
    struct walked walked;
    start(&walked, SMALL * 0x1000, words, sizeof words);
    registers_set(&walked.walk.registers, REGISTER_FRAME, WORD(4));
    registers_set(&walked.walk.registers, 0, 99);
    assert_int_equal(finish(&walked), WALK_ROOT);
    assert_each(walked, functions, SMALL, FRAMED, ROOT);
    assert_each(walked, sps, WORD(0), WORD(2), WORD(6));
    assert_int_equal(walked.walk.registers.values[RBX], 77);
    assert_int_equal(walked.walk.registers.values[REGISTER_FRAME], 88);
    assert_int_equal(walked.walk.registers.known,
                     1 << RBX | 1 << REGISTER_FRAME | 1 << REGISTER_STACK | 1 << REGISTER_PC);
}

TEST(walk_takes_a_return_address_past_a_function_for_that_function) {
    const uint64_t words[] = {0, (ROOT + 1) * 0x1000};
    struct walked walked;
    start(&walked, SMALL * 0x1000, words, sizeof words);
    assert_int_equal(finish(&walked), WALK_ROOT);
    assert_each(walked, functions, SMALL, ROOT);
}

TEST(walk_ends_whole_at_a_fiber_or_a_zero_return_address) {
    const uint64_t in_fiber[] = {0, CALL(FIBER, 0)}, zeroes[] = {0, 0};
    struct walked walked;
    start(&walked, SMALL * 0x1000, in_fiber, sizeof in_fiber);
    assert_int_equal(finish(&walked), WALK_ROOT);
    assert_each(walked, functions, SMALL, FIBER);
    start(&walked, SMALL * 0x1000, zeroes, sizeof zeroes);
    assert_int_equal(finish(&walked), WALK_ROOT);
    assert_each(walked, functions, SMALL);
}

TEST(walk_crosses_a_signal_frame_to_a_lower_stack) {
    /* The signal came at SMALL's first byte, so 1 must not be taken off that address. */
    const uint64_t words[] = {0, CALL(ROOT, SMALL), 0, 0, CALL(SIGNAL, 0), WORD(0), SMALL * 0x1000};
    struct walked walked;
    start(&walked, SMALL * 0x1000 + 9, words, sizeof words);
    registers_set(&walked.walk.registers, REGISTER_STACK, WORD(3));
    assert_int_equal(finish(&walked), WALK_ROOT);
    assert_each(walked, functions, SMALL, SIGNAL, SMALL, ROOT);
    assert_each(walked, sps, WORD(3), WORD(5), WORD(0), WORD(2));
}

TEST(walk_without_unwind_data_follows_a_frame_pointer_only_to_code) {
    uint64_t words[] = {0, WORD(3), CALL(NO_DATA, NO_DATA), 0, CALL(ROOT, NO_DATA)};
    struct walked walked;
    start(&walked, NO_DATA * 0x1000, words, sizeof words);
    assert_int_equal(finish(&walked), WALK_CUT);
    start(&walked, NO_DATA * 0x1000, words, sizeof words);
    registers_set(&walked.walk.registers, REGISTER_FRAME, WORD(1));
    assert_int_equal(finish(&walked), WALK_ROOT);
    assert_each(walked, sps, WORD(0), WORD(3), WORD(5));
    words[4] = 42;
    start(&walked, NO_DATA * 0x1000, words, sizeof words);
    registers_set(&walked.walk.registers, REGISTER_FRAME, WORD(1));
    assert_int_equal(finish(&walked), WALK_CUT);
    assert_each(walked, functions, NO_DATA, NO_DATA);
}

TEST(walk_cuts_a_loop_of_frame_pointers) {
    const uint64_t words[] = {WORD(0), CALL(FRAMED, FRAMED)};
    struct walked walked;
    start(&walked, FRAMED * 0x1000, words, sizeof words);
    registers_set(&walked.walk.registers, REGISTER_FRAME, WORD(0));
    assert_int_equal(finish(&walked), WALK_CUT);
    assert_each(walked, functions, FRAMED, FRAMED);
}

TEST(walk_keeps_a_register_that_an_epilogue_has_popped) {
    const uint64_t words[] = {CALL(ROOT, ANY)};
    struct walked walked;
    rules[ANY] = rules[SMALL];
    rules[ANY].cfa.offset = 8;
    start(&walked, ANY * 0x1000, words, sizeof words);
    registers_set(&walked.walk.registers, RBX, 77);
    assert_int_equal(finish(&walked), WALK_ROOT);
    assert_true(walked.walk.registers.known >> RBX & 1);
    assert_int_equal(walked.walk.registers.values[RBX], 77);
}

TEST(walk_finds_a_missing_frame_pointer_from_the_prologue) {
    /* sub $32, %rsp. The first two words are a dead frame, which a scan would take. */
    static uint8_t code[0x100] = "\x55\x48\x89\xe5\x48\x83\xec\x20";
    const uint64_t words[] = {0, CALL(ROOT, FRAMED),  0, 0,
                              0, CALL(SMALL, FRAMED), 0, CALL(ROOT, SMALL)};
    struct walked walked;
    start(&walked, FRAMED * 0x1000 + 0x20, words, sizeof words);
    walked.walk.context = code;
    assert_int_equal(finish(&walked), WALK_ROOT);
    assert_each(walked, sps, WORD(0), WORD(6), WORD(8));
}

TEST(walk_scans_past_a_dead_frame_for_a_missing_frame_pointer) {
    /* The dead frame reaches the root too, but through a call that was not to SMALL. */
    const uint64_t words[] = {0, CALL(SMALL, FRAMED), 0, CALL(ROOT, FRAMED)};
    struct walked walked;
    start(&walked, FRAMED * 0x1000 + 0x20, words, sizeof words);
    assert_int_equal(finish(&walked), WALK_ROOT);
    assert_each(walked, functions, FRAMED, ROOT);
    start(&walked, FRAMED * 0x1000 + 0x20, words, sizeof words - 8);
    assert_int_equal(finish(&walked), WALK_CUT);
    assert_each(walked, functions, FRAMED);
}

TEST(walk_of_any_stack_is_exact_and_of_a_cut_one_is_its_leaf_end) {
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        uint64_t words[32 * 12], sps[33];
        size_t depth = 1 + random_below(&seed, 32), used = 0, link = 0;
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = CALL(random_below(&seed, FUNCTION_COUNT), 0);
        /* words[0] stands for the register; each frame that has a pointer fills in the last link.
         */
        for (size_t i = 0; i < depth; i++) {
            size_t size = 3 + random_below(&seed, 10);
            bool is_framed = random_below(&seed, 2);
            sps[i] = WORD(used);
            used += size;
            rules[ANY + i] = rules[is_framed ? FRAMED : SMALL];
            if (is_framed) {
                words[link] = WORD(used - 2);
                link = used - 2;
            } else {
                rules[ANY + i].cfa.offset = (int32_t)(8 * size);
            }
            words[used - 1] = CALL(i + 1 < depth ? ANY + i + 1 : ROOT, 0);
        }
        sps[depth] = WORD(used);
        size_t copied = round % 2 ? 8 * used : random_below(&seed, 8 * used), expected = 1;
        while (expected <= depth && sps[expected] <= STACK + copied)
            expected++;
        struct walked walked;
        start(&walked, ANY * 0x1000, words, copied);
        registers_set(&walked.walk.registers, REGISTER_FRAME, words[0]);
        assert_int_equal(finish(&walked), round % 2 ? WALK_ROOT : WALK_CUT);
        assert_int_equal(walked.count, expected);
        assert_memory_equal(walked.sps, sps, expected * sizeof *sps);
    }
}
