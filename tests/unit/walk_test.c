/* The walk, over made-up code and stacks. Function N has the addresses from N * 0x1000. */
#include "tests/unit/unit.h"

#include "core/base/array.h"
#include "core/unwind/frame_search.h"
#include "core/unwind/link_search.h"

enum function { ROOT = 1, SMALL, FRAMED, NO_DATA, SIGNAL, FIBER, ANY, FUNCTION_COUNT = ANY + 32 };
enum { STACK = 0x700000, RBX = 3, BY_POINTER = 0xff };

/* A return address in `caller`, after a call to `callee`. */
#define CALL(caller, callee) ((caller)*UINT64_C(0x1000) + 0x100 + (callee))
#define WORD(index) (STACK + 8 * (uint64_t)(index))

static struct rule rules[FUNCTION_COUNT] = {
    [ROOT] = {RULE_ROOT},
    /* push %rbx */
    [SMALL] = {RULE_CALL,
               {16, 0, REGISTER_STACK},
               0,
               REGISTERS_PRESERVED & ~REGISTER_BIT(RBX),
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
    if (address % 0x100 == BY_POINTER)
        return MATCH_MAY_CALL;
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
    assert_int_equal(walked.walk.registers.known, REGISTER_BIT(RBX) | REGISTER_BIT(REGISTER_FRAME) |
                                                      REGISTER_BIT(REGISTER_STACK) |
                                                      REGISTER_BIT(REGISTER_PC));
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
    start(&walked, NO_DATA * 0x1000 + 0x10, words, sizeof words);
    assert_int_equal(finish(&walked), WALK_CUT);
    start(&walked, NO_DATA * 0x1000 + 0x10, words, sizeof words);
    registers_set(&walked.walk.registers, REGISTER_FRAME, WORD(1));
    assert_int_equal(finish(&walked), WALK_ROOT);
    assert_each(walked, sps, WORD(0), WORD(3), WORD(5));
    words[4] = 42;
    start(&walked, NO_DATA * 0x1000 + 0x10, words, sizeof words);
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
    /* It takes 32 bytes for locals. The first two words are a dead frame, which a scan would take.
     */
#if defined __x86_64__
    static uint8_t code[0x100] = "\x55\x48\x89\xe5\x48\x83\xec\x20";
#elif defined __aarch64__
    static uint32_t code[0x40] = {0xa9bf7bfd, 0x910003fd, 0xd10083ff};
#endif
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

/* Functions with a frame record at the bottom of a frame of so many words, as gcc makes for arm64.
 */
enum { LEAF = ANY, FOUR_WORDS, ALSO_FOUR_WORDS, SIX_WORDS, OUTER, RECORD_ON_TOP };

static void make_linked_functions(void) {
    static const int32_t sizes[] = {
        [FOUR_WORDS] = 32, [ALSO_FOUR_WORDS] = 32, [SIX_WORDS] = 48, [OUTER] = 16};
    rules[LEAF] = (struct rule){RULE_CALL, {0, 0, REGISTER_STACK},           0, REGISTERS_PRESERVED,
                                1,         {{0, REGISTER_PC, REGISTER_LINK}}};
    for (size_t i = FOUR_WORDS; i <= OUTER; i++) {
        rules[i] = rules[FRAMED];
        rules[i].cfa = (struct register_rule){sizes[i], 0, REGISTER_STACK};
        rules[i].steps[0].offset = -sizes[i];
        rules[i].steps[1].offset = 8 - sizes[i];
    }
    rules[RECORD_ON_TOP] = rules[OUTER];
    rules[RECORD_ON_TOP].cfa.offset = 48;
}

struct linked {
    uint64_t caller; /* 0 for a stack that is cut. */
    enum link_certainty certainty;
};

/* The true stack is ROOT, OUTER, a function of four words, and LEAF. */
static struct linked search_link(uint64_t called_by_outer, bool is_complete, const uint64_t *sites,
                                 size_t count) {
    const uint64_t words[] = {
        WORD(4), CALL(OUTER, called_by_outer), 0, 0, 0, CALL(ROOT, OUTER), 0, CALL(ROOT, OUTER)};
    struct walked walked;
    struct linked found = {0};
    make_linked_functions();
    start(&walked, LEAF * 0x1000 + 4, words, sizeof words);
    if (link_search_step(&walked.walk, &rules[LEAF],
                         &(struct link_candidates){sites, count, is_complete},
                         &found.certainty) != WALK_NEXT)
        return found;
    assert_int_equal(finish(&walked), WALK_ROOT);
    assert_each(walked, sps, WORD(0), WORD(4), WORD(6));
    found.caller = walked.functions[0];
    return found;
}

#define SITES(...) (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)

TEST(link_search_takes_the_call_that_the_frame_above_names) {
    struct linked found = search_link(
        FOUR_WORDS, false,
        SITES(CALL(SIX_WORDS, LEAF), CALL(ALSO_FOUR_WORDS, LEAF), CALL(FOUR_WORDS, LEAF)));
    assert_int_equal(found.caller, FOUR_WORDS);
    assert_int_equal(found.certainty, KNOWS_CALL);
    found = search_link(FOUR_WORDS, false,
                        SITES(CALL(FOUR_WORDS, LEAF), CALL(FOUR_WORDS, LEAF) + 0x100));
    assert_int_equal(found.caller, FOUR_WORDS);
    assert_int_equal(found.certainty, KNOWS_FUNCTION);
}

TEST(link_search_names_no_function_that_the_stack_does_not_single_out) {
    /* A dead record lies where a frame of six words would have its caller's. */
    struct linked found =
        search_link(BY_POINTER, false, SITES(CALL(SIX_WORDS, LEAF), CALL(FOUR_WORDS, LEAF)));
    assert_int_equal(found.caller, FOUR_WORDS);
    assert_int_equal(found.certainty, KNOWS_CALL);
    found =
        search_link(BY_POINTER, false, SITES(CALL(ALSO_FOUR_WORDS, LEAF), CALL(FOUR_WORDS, LEAF)));
    assert_int_not_equal(found.caller, 0);
    assert_int_equal(found.certainty, KNOWS_ONLY_FRAME);
    /* The true caller may have had a pointer to the leaf, unless the list is complete. */
    assert_int_equal(search_link(SMALL, false, SITES(CALL(FOUR_WORDS, LEAF))).certainty,
                     KNOWS_ONLY_FRAME);
    assert_int_equal(search_link(SMALL, true, SITES(CALL(FOUR_WORDS, LEAF))).certainty, KNOWS_CALL);
}

TEST(link_search_cuts_where_no_call_fits_or_two_disagree) {
    assert_int_equal(search_link(FOUR_WORDS, false, NULL, 0).caller, 0);
    assert_int_equal(search_link(FOUR_WORDS, false, SITES(CALL(SIX_WORDS, LEAF))).caller, 0);
    assert_int_equal(
        search_link(SMALL, true, SITES(CALL(RECORD_ON_TOP, LEAF), CALL(FOUR_WORDS, LEAF))).caller,
        0);
}
