#include "core/cfi/rule_finder.h"

enum { ENTRY_CODE_BYTES = 128 };

void rule_finder_open(struct rule_finder *finder, const struct elf_file *file, int fd,
                      int debug_fd) {
    *finder = (struct rule_finder){.fd = fd, .debug_fd = debug_fd};
    fde_table_from_eh_frame(&finder->eh_frame, file);
}

void rule_finder_close(struct rule_finder *finder) {
    fde_table_free(&finder->eh_frame);
    fde_table_free(&finder->debug_frame);
}

static const struct fde_table *debug_frame_of(struct rule_finder *finder) {
    if (!finder->has_tried_debug_frame) {
        finder->has_tried_debug_frame = true;
        if (!fde_table_from_debug_frame(&finder->debug_frame, finder->fd))
            fde_table_from_debug_frame(&finder->debug_frame, finder->debug_fd);
    }
    return &finder->debug_frame;
}

/* makecontext gives a fiber a return address that is a function's first byte, after no call. */
static bool precedes_trampoline(const struct fde_table *table, uint64_t address) {
    uint8_t code[CALL_MAX_BYTES];
    uint64_t target;
    return !symbolic_step_function_start(table, address) &&
           symbolic_step_function_start(table, address + 1) == address + 1 &&
           elf_file_read(table->file, address + 1 - sizeof code, code, sizeof code) &&
           cpu_call_before(code, address + 1, &target) == CALL_NONE &&
           code[sizeof code - 1] != 0xc3;
}

static bool starts_thread(const uint8_t *code, size_t size, size_t at, struct rule *rule) {
    enum { MAX_BYTES_BETWEEN = 16 };
    uint64_t target;
    if (at < CALL_MAX_BYTES || size - at <= MAX_BYTES_BETWEEN ||
        cpu_call_before(code + at + 1 - CALL_MAX_BYTES, at + 1, &target) != CALL_INDIRECT)
        return false;
    for (size_t end = at + 2; end <= at + MAX_BYTES_BETWEEN; end++)
        if (cpu_call_before(code + end - CALL_MAX_BYTES, end, &target) == CALL_DIRECT &&
            target < size)
            return !cpu_rule_by_epilogue(code, size, target, rule);
    return false;
}

static bool find_in_code(const struct elf_file *file, uint64_t address, struct rule *rule,
                         __typeof__(cpu_signal_rule) *derive) {
    array_each (segment, &file->segments) {
        uint64_t at = address - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || at >= segment->p_filesz)
            continue;
        const uint8_t *code = elf_file_at(file, segment->p_vaddr, segment->p_filesz);
        return code && derive(code, segment->p_filesz, at, rule);
    }
    return false;
}

void rule_finder_find(struct rule_finder *finder, uint64_t address, struct rule *rule) {
    const struct elf_file *file = finder->eh_frame.file;
    if (find_in_code(file, address, rule, cpu_signal_rule) ||
        symbolic_step_rule(&finder->eh_frame, address, rule) ||
        symbolic_step_rule(debug_frame_of(finder), address, rule))
        return;
    *rule = (struct rule){.kind = RULE_NONE};
    /* The loader's entry code, under which constructors run, has no unwind data. */
    if (file->entry && address - file->entry < ENTRY_CODE_BYTES &&
        !elf_file_segment(file, PT_INTERP))
        rule->kind = RULE_ROOT;
    else if (precedes_trampoline(&finder->eh_frame, address))
        rule->kind = RULE_TRAMPOLINE;
    else
        find_in_code(file, address, rule, cpu_rule_by_epilogue);
}

bool rule_finder_may_start_thread(const struct rule_finder *finder, uint64_t address) {
    return find_in_code(finder->eh_frame.file, address, &(struct rule){0}, starts_thread);
}
