/* Call frame information written by hand, for one function, and the rules that must come of it. */
#include "tests/unit/unit.h"

#include "core/cfi/rule_finder.h"
#include "tests/unit/made_up_elf.h"

#include <dwarf.h>
#include <unistd.h>

enum { FUNCTION = 0x1000, FUNCTION_BYTES = 0x40 };
/* Registers that a call preserves: rbx and r12 on, or x19 on. */
enum { RBX = HAS_LINK_REGISTER ? 19 : 3, R12 = HAS_LINK_REGISTER ? 20 : 12 };
enum form { EH_FRAME, DEBUG_FRAME, DEBUG_FRAME_OF_CLANG, DEBUG_FRAME_OF_GO, FORM_COUNT };

struct bytes {
    const void *items;
    size_t count;
};

#define CODE(...) ((struct bytes){(uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})
/* On entry the CFA is the stack pointer plus 8, and the return address is just below it. */
#define ON_ENTRY DW_CFA_def_cfa, REGISTER_STACK, 8, DW_CFA_offset | REGISTER_LINK, 1
/* push %rbp (1 byte); mov %rsp, %rbp (3); push %rbx (1) */
#define PROLOGUE                                                                                  \
    CODE(DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16, DW_CFA_offset | REGISTER_FRAME, 2,    \
         DW_CFA_advance_loc | 3, DW_CFA_def_cfa_register, REGISTER_FRAME, DW_CFA_advance_loc | 1, \
         DW_CFA_offset | RBX, 3)

static void add_word(struct buffer *records, size_t word) {
    buffer_add(records, &(uint32_t){(uint32_t)word}, 4);
}

static struct buffer records_with_cie(enum form form, struct bytes cie, struct bytes program) {
    struct buffer records = {0};
    add_word(&records, 4 + cie.count);
    add_word(&records, form == EH_FRAME ? 0 : UINT32_MAX);
    buffer_add(&records, cie.items, cie.count);
    add_word(&records, (form == EH_FRAME ? 13 : 20) + program.count);
    add_word(&records, form == EH_FRAME ? records.count : 0);
    if (form == EH_FRAME) {
        add_word(&records, FUNCTION - MADE_UP_START - records.count);
        add_word(&records, FUNCTION_BYTES);
        buffer_add(&records, "", 1);
    } else {
        buffer_add(&records, (uint64_t[]){FUNCTION, FUNCTION_BYTES}, 16);
    }
    buffer_add(&records, program.items, program.count);
    return records;
}

static struct buffer records_of(enum form form, struct bytes program) {
    /* Version, augmentation, alignment of code (1) and of data (-8), the return address's column.
     */
    const struct bytes cies[] = {
        [EH_FRAME] = CODE(1, 'z', 'R', 0, 1, 0x78, REGISTER_LINK, 1, 0x1b, ON_ENTRY),
        [DEBUG_FRAME] = CODE(1, 0, 1, 0x78, REGISTER_LINK, ON_ENTRY),
        [DEBUG_FRAME_OF_CLANG] = CODE(4, 0, 8, 0, 1, 0x78, REGISTER_LINK, ON_ENTRY),
        [DEBUG_FRAME_OF_GO] =
            CODE(3, 0, 1, 0x78, REGISTER_LINK, ON_ENTRY, DW_CFA_val_offset, REGISTER_STACK, 0),
    };
    return records_with_cie(form, cies[form], program);
}

/* Frees the records. */
static struct rule rule_in(enum form form, struct buffer records, uint64_t address) {
    struct buffer image =
        made_up_elf(&(struct made_up_section){form == EH_FRAME ? ".eh_frame" : ".debug_frame",
                                              records.items, records.count},
                    1);
    int fd = elf_file_open_copy(image.items, image.count);
    struct elf_file file;
    struct rule_finder finder;
    struct rule rule;
    assert_true(elf_file_map(&file, fd));
    rule_finder_open(&finder, &file, fd, -1);
    rule_finder_find(&finder, address, &rule);
    rule_finder_close(&finder);
    elf_file_close(&file);
    close(fd);
    array_free(&image);
    array_free(&records);
    return rule;
}

static struct rule rule_of(enum form form, struct bytes program, uint64_t offset) {
    return rule_in(form, records_of(form, program), FUNCTION + offset);
}

/* From the CFA; 0 for a register that is not saved. */
static int32_t slot_of(const struct rule *rule, uint8_t number) {
    for (uint32_t i = 0; i < rule->step_count; i++)
        if (rule->steps[i].target == number && rule->steps[i].base == BASE_CFA &&
            rule->steps[i].loads)
            return rule->steps[i].offset;
    return 0;
}

TEST(cfi_follows_a_prologue_in_each_form) {
    static const struct {
        uint64_t at;
        int32_t base, offset, rbp, rbx;
    } rows[] = {{1, REGISTER_STACK, 16, -16, 0},
                {3, REGISTER_STACK, 16, -16, 0},
                {4, REGISTER_FRAME, 16, -16, 0},
                {5, REGISTER_FRAME, 16, -16, -24},
                {FUNCTION_BYTES - 1, REGISTER_FRAME, 16, -16, -24}};
    for (enum form form = 0; form < FORM_COUNT; form++) {
        struct rule rule = rule_of(form, PROLOGUE, 0);
        assert_true(HAS_LINK_REGISTER || rule_equals(&rule, &rule_on_entry));
        for (size_t i = 0; i < COUNT_OF(rows); i++) {
            rule = rule_of(form, PROLOGUE, rows[i].at);
            assert_int_equal(rule.kind, RULE_CALL);
            assert_int_equal(rule.cfa.base, rows[i].base);
            assert_int_equal(rule.cfa.offset, rows[i].offset);
            assert_int_equal(slot_of(&rule, REGISTER_PC), -8);
            assert_int_equal(slot_of(&rule, REGISTER_FRAME), rows[i].rbp);
            assert_int_equal(slot_of(&rule, RBX), rows[i].rbx);
            assert_int_equal(rule.unchanged >> RBX & 1, !rows[i].rbx);
        }
        assert_int_equal(rule_of(form, PROLOGUE, FUNCTION_BYTES).kind, RULE_NONE);
        assert_int_equal(rule_of(form, PROLOGUE, (uint64_t)-1).kind, RULE_NONE);
    }
}

TEST(cfi_tells_roots_and_signal_frames) {
    for (enum form form = 0; form < FORM_COUNT; form++)
        assert_int_equal(rule_of(form, CODE(DW_CFA_undefined, REGISTER_LINK), 0).kind, RULE_ROOT);
    assert_int_equal(rule_of(EH_FRAME, CODE(DW_CFA_offset | 0, 5), 0).kind, RULE_SIGNAL);
}

TEST(cfi_expression_becomes_a_rule_only_if_it_adds_and_loads) {
    struct rule rule = rule_of(EH_FRAME,
                               CODE(DW_CFA_def_cfa_expression, 5, DW_OP_breg0 + REGISTER_FRAME,
                                    0x58, DW_OP_deref, DW_OP_plus_uconst, 8),
                               0);
    assert_int_equal(rule.kind, RULE_CALL);
    assert_int_equal(rule.cfa.base, REGISTER_FRAME);
    assert_int_equal(rule.cfa.offset, -40);
    assert_true(rule.cfa.loads);
    assert_int_equal(rule.cfa_adjustment, 8);
    rule = rule_of(EH_FRAME,
                   CODE(DW_CFA_def_cfa_expression, 5, DW_OP_breg0 + REGISTER_STACK, 0,
                        DW_OP_const1s, 0xf0, DW_OP_and),
                   0);
    assert_int_equal(rule.kind, RULE_NONE);
}

TEST(cfi_made_up_frames_come_back_as_written) {
    static const uint8_t preserved[] = {RBX, REGISTER_FRAME, R12, R12 + 1, R12 + 2, R12 + 3};
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        size_t size = 8 * (1 + random_below(&seed, 2000));
        uint8_t slots[COUNT_OF(preserved)], count = 3;
        uint8_t program[32] = {DW_CFA_def_cfa_offset, (uint8_t)(size | 0x80), (uint8_t)(size >> 7)};
        for (size_t i = 0; i < COUNT_OF(preserved); i++) {
            slots[i] = random_below(&seed, 2) ? (uint8_t)(2 + random_below(&seed, 100)) : 0;
            if (slots[i]) {
                program[count++] = DW_CFA_offset | preserved[i];
                program[count++] = slots[i];
            }
        }
        struct rule rule =
            rule_of((enum form)random_below(&seed, FORM_COUNT), (struct bytes){program, count}, 7);
        assert_int_equal(rule.cfa.offset, size);
        for (size_t i = 0; i < COUNT_OF(preserved); i++) {
            assert_int_equal(slot_of(&rule, preserved[i]), -8 * slots[i]);
            assert_int_equal(rule.unchanged >> preserved[i] & 1, !slots[i]);
        }
    }
}

TEST(cfi_finds_signings_among_operands_of_the_same_value) {
    enum { NEGATE = 0x2d };
    struct bytes program =
        CODE(NEGATE, DW_CFA_advance_loc1, NEGATE, DW_CFA_offset | 3, NEGATE, DW_CFA_def_cfa, 31,
             0x80, NEGATE, DW_CFA_expression, NEGATE, 2, NEGATE, NEGATE, NEGATE, DW_CFA_nop);
    struct fde_table table = {0};
    uint64_t found[8];
    buffer_add(&table.converted, program.items, program.count);
    assert_int_equal(fde_table_find_signings(&table, 0, program.count, found, COUNT_OF(found)), 2);
    assert_memory_equal(found, ((uint64_t[]){0, 14}), 2 * sizeof *found);
    assert_int_equal(fde_table_find_signings(&table, 0, program.count, found, 1), 1);
    fde_table_free(&table);
}

TEST(cfi_truncated_debug_frame_gives_no_rule) {
    for (size_t cut = 1, size = 2; cut < size; cut++) {
        struct buffer records = records_of(DEBUG_FRAME, PROLOGUE);
        size = records.count;
        records.count -= cut;
        assert_int_equal(rule_in(DEBUG_FRAME, records, FUNCTION + 5).kind, RULE_NONE);
    }
}

TEST(cfi_forged_instructions_give_no_rule) {
    const struct bytes programs[] = {
        CODE(DW_CFA_restore_state),
        CODE(DW_CFA_offset_extended, 0xff, 0xff, 0xff, 0x3f, 1),
        CODE(DW_CFA_def_cfa_offset, 0xff, 0xff, 0xff, 0xff, 0x3f),
        /* An endless loop. */
        CODE(DW_CFA_def_cfa_expression, 3, DW_OP_skip, 0xfd, 0xff),
        /* INT64_MIN / -1, which traps. */
        CODE(DW_CFA_def_cfa_expression, 12, DW_OP_const8u, 0, 0, 0, 0, 0, 0, 0, 0x80, DW_OP_const1s,
             0xff, DW_OP_div),
    };
    for (enum form form = 0; form < FORM_COUNT; form++)
        for (size_t i = 0; i < COUNT_OF(programs); i++)
            assert_int_equal(rule_of(form, programs[i], 0).kind, RULE_NONE);
}

/* As an index from the stack, one is past its end (SIGSEGV) and one is no address (SIGBUS). */
TEST(cfi_forged_return_address_column_gives_no_rule) {
    const struct bytes cies[] = {
        CODE(3, 0, 1, 0x78, 0x80, 0x80, 0x80, 0x80, 0x80, 0x01, ON_ENTRY),
        CODE(3, 0, 1, 0x78, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x01, ON_ENTRY),
    };
    for (size_t i = 0; i < COUNT_OF(cies); i++) {
        struct buffer records = records_with_cie(DEBUG_FRAME, cies[i], PROLOGUE);
        assert_int_equal(rule_in(DEBUG_FRAME, records, FUNCTION).kind, RULE_NONE);
    }
}

TEST(cfi_endless_remembered_states_give_no_rule) {
    static uint8_t program[300000];
    memset(program, DW_CFA_remember_state, sizeof program);
    assert_int_equal(rule_of(EH_FRAME, (struct bytes){program, sizeof program}, 0).kind, RULE_NONE);
}
