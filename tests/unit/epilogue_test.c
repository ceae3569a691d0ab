/* Rules worked out from instructions, against the unwind data that libc's compiler wrote. */
#include "tests/unit/unit.h"

#include "core/cfi/rule_finder.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <unistd.h>

struct tally {
    bool is_of_calls;
    size_t tried, found, wrong;
};

static const struct register_rule *step_for(const struct rule *rule, unsigned target) {
    for (size_t i = 0; i < rule->step_count; i++)
        if (rule->steps[i].target == target)
            return &rule->steps[i];
    return NULL;
}

/* In a prologue or an epilogue, a register and its slot may both hold the caller's value. */
static bool agrees(const struct rule *ours, const struct rule *truth, unsigned target,
                   bool is_in_call) {
    const struct register_rule *a = step_for(ours, target), *b = step_for(truth, target);
    if (a && b && a->loads && b->loads)
        return memcmp(a, b, sizeof *a) == 0;
    return !is_in_call || !b || (!a && !(ours->unchanged & REGISTER_BIT(target)));
}

static void judge(const struct rule_finder *finder, const Elf64_Phdr *segment, const uint8_t *code,
                  size_t at, struct tally *tally) {
    struct rule truth, ours;
    if (!symbolic_step_rule(&finder->eh_frame, segment->p_vaddr + at, &truth) ||
        truth.kind != RULE_CALL || truth.cfa.base != REGISTER_STACK)
        return;
    tally->tried++;
    if (!cpu_rule_by_epilogue(code, segment->p_filesz, at, &ours) ||
        ours.cfa.base != REGISTER_STACK)
        return;
    tally->found++;
    if (ours.cfa.offset != truth.cfa.offset ||
        !agrees(&ours, &truth, REGISTER_PC, tally->is_of_calls) ||
        !agrees(&ours, &truth, REGISTER_FRAME, tally->is_of_calls)) {
        print_message("differs at %#lx: %d, not %d\n", segment->p_vaddr + at, ours.cfa.offset,
                      truth.cfa.offset);
        tally->wrong++;
    }
}

typedef bool chooser(const uint8_t *code, size_t size, size_t at, uint64_t *seed);

static struct tally judge_libc(chooser *is_chosen, bool is_of_calls) {
    Dl_info libc;
    struct elf_file file;
    struct rule_finder finder;
    struct tally tally = {is_of_calls};
    uint64_t seed = 18;
    assert_true(dladdr(gnu_get_libc_version(), &libc));
    int fd = elf_file_open_path(libc.dli_fname);
    assert_true(elf_file_map(&file, fd));
    rule_finder_open(&finder, &file, fd, -1);
    array_each (segment, &file.segments) {
        const uint8_t *code = elf_file_at(&file, segment->p_vaddr, segment->p_filesz);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        for (size_t at = CALL_MAX_BYTES; at < segment->p_filesz; at++)
            if (is_chosen(code, segment->p_filesz, at, &seed))
                judge(&finder, segment, code, at, &tally);
    }
    rule_finder_close(&finder);
    elf_file_close(&file);
    close(fd);
    print_message("%zu tried, %zu found, %zu wrong\n", tally.tried, tally.found, tally.wrong);
    return tally;
}

static bool ends_call(const uint8_t *code, size_t size, size_t at, uint64_t *seed) {
    uint64_t target;
    return cpu_call_before(code + at + 1 - CALL_MAX_BYTES, at + 1, &target) == CALL_DIRECT &&
           target < size && random_below(seed, 4) == 0;
}

TEST(epilogues_give_the_rules_of_libcs_calls) {
    struct tally tally = judge_libc(ends_call, true);
    assert_in_range(tally.tried, 1000, SIZE_MAX);
    /* Most of the others report a failed check, and never return. */
    assert_in_range(tally.found, tally.tried * 3 / 4, tally.tried);
    assert_in_range(tally.wrong, 0, tally.found / 500);
}

static bool is_anywhere(const uint8_t *code, size_t size, size_t at, uint64_t *seed) {
    /* The nops between blocks never run, and have the unwind data of the block before. */
    bool may_be_nop = code[at] == 0x66 || code[at] == 0x90 || code[at] == 0x1f ||
                      (at + 1 < size && code[at + 1] == 0x1f);
    return at % INSTRUCTION_ALIGNMENT == 0 && !may_be_nop &&
           random_below(seed, 64) < INSTRUCTION_ALIGNMENT;
}

TEST(epilogues_give_the_rules_of_libcs_instructions) {
    struct tally tally = judge_libc(is_anywhere, false);
    assert_in_range(tally.found, 2000, tally.tried);
    assert_in_range(tally.wrong, 0, tally.found / 500);
}
