#include "core/cpu/rule.h"

#include <elf.h>
#include <string.h>

const struct rule rule_on_entry = {
    .kind = RULE_CALL,
    .cfa = {.base = REGISTER_STACK, .offset = 8},
    .unchanged = REGISTERS_PRESERVED,
    .step_count = 1,
    .steps = {{-8, REGISTER_PC, BASE_CFA, true}},
};

/* libc gives that code unwind data. */
bool cpu_signal_rule(const uint8_t *code, size_t size, size_t at, struct rule *rule) {
    return false;
}

static int32_t displacement_at(const uint8_t *code) {
    int32_t value;
    memcpy(&value, code, sizeof value);
    return value;
}

/* The length of "ff /2", an indirect call, from its second and third bytes. */
static size_t indirect_call_length(uint8_t mode, uint8_t index) {
    size_t kind = mode >> 6, base = mode & 7;
    bool has_index = kind != 3 && base == 4;
    bool has_long_offset =
        kind == 2 || (kind == 0 && (base == 5 || (has_index && (index & 7) == 5)));
    return 2 + (size_t)has_index + (has_long_offset ? 4 : kind == 1);
}

enum call_kind cpu_call_before(const uint8_t *code, uint64_t address, uint64_t *target) {
    const uint8_t *end = code + CALL_MAX_BYTES;
    if (end[-5] == 0xe8 || (end[-6] == 0xff && end[-5] == 0x15)) {
        *target = address + (uint64_t)(int64_t)displacement_at(end - 4);
        return end[-5] == 0xe8 ? CALL_DIRECT : CALL_THROUGH_SLOT;
    }
    for (size_t length = 2; length < CALL_MAX_BYTES; length++) {
        const uint8_t *call = end - length;
        if (call[0] == 0xff && (call[1] & 0x38) == 0x10 &&
            indirect_call_length(call[1], length > 2 ? call[2] : 0) == length)
            return CALL_INDIRECT;
    }
    return CALL_NONE;
}

enum call_kind cpu_jump_at(const uint8_t *code, size_t size, uint64_t address, uint64_t *target) {
    if (size < 2)
        return CALL_NONE;
    if (code[0] == 0xeb || (code[0] & 0xf0) == 0x70) {
        *target = address + 2 + (uint64_t)(int64_t)(int8_t)code[1];
        return CALL_DIRECT;
    }
    bool is_through_slot = code[0] == 0xff && code[1] == 0x25;
    bool is_conditional = code[0] == 0x0f && (code[1] & 0xf0) == 0x80;
    size_t length = code[0] == 0xe9 ? 5 : 6;
    if ((code[0] == 0xe9 || is_conditional || is_through_slot) && length <= size) {
        *target = address + length + (uint64_t)(int64_t)displacement_at(code + length - 4);
        return is_through_slot ? CALL_THROUGH_SLOT : CALL_DIRECT;
    }
    return code[0] == 0xff && (code[1] & 0x38) == 0x20 ? CALL_INDIRECT : CALL_NONE;
}

bool cpu_points_before(const uint8_t *code, uint64_t address, uint64_t target) {
    return false;
}

/* Adds up each "sub $N, %rsp", and "add $-128, %rsp". Bytes of other instructions may look like
 * one, so every running total is a guess for the caller to check. */
size_t cpu_guess_local_bytes(const uint8_t *prologue, size_t size,
                             uint32_t guesses[MAX_FRAME_GUESSES]) {
    size_t count = 0;
    uint32_t total = 0;
    for (size_t at = 0; at + 7 <= size && count + 2 < MAX_FRAME_GUESSES; at++) {
        const uint8_t *code = prologue + at;
        if (memcmp(code, "\x48\x83\xec", 3) == 0 && code[3] < 0x80)
            guesses[count++] = total += code[3];
        else if (memcmp(code, "\x48\x81\xec", 3) == 0)
            guesses[count++] = total += (uint32_t)displacement_at(code + 3);
        else if (memcmp(code, "\x48\x83\xc4\x80", 4) == 0)
            guesses[count++] = total += 0x80;
    }
    /* With nothing to set aside, a function may still push a word to align the stack. */
    guesses[count++] = 0;
    guesses[count++] = 8;
    return count;
}

/* Looks for "sub %REG, %rsp", "mov %REG, %rsp" from other than %rbp, and "and $N, %rsp". */
bool cpu_sizes_frame_at_run_time(const uint8_t *code, size_t size) {
    for (; size >= 3; code++, size--) {
        bool is_to_stack_pointer = (code[0] & ~4) == 0x48 && (code[2] & 0xc7) == 0xc4;
        bool is_from_frame_pointer = code[0] == 0x48 && code[2] == 0xec;
        bool is_and = (code[1] == 0x81 || code[1] == 0x83) && code[2] == 0xe4;
        if (is_to_stack_pointer &&
            (is_and || code[1] == 0x29 || (code[1] == 0x89 && !is_from_frame_pointer)))
            return true;
    }
    return false;
}

uint64_t cpu_stub_slot(const uint8_t *code, size_t size, uint64_t address) {
    size_t at = size >= 16 && memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    /* mold's stubs first put their number in r11. */
    at += size >= 16 && code[at] == 0x41 && code[at + 1] == 0xbb ? 6 : 0;
    at += code[at] == 0xf2;
    if (at + 6 > size || code[at] != 0xff || code[at + 1] != 0x25)
        return 0;
    return address + at + 6 + (uint64_t)(int64_t)displacement_at(code + at + 2);
}

uint32_t cpu_stub_bytes(const uint8_t *code, size_t size, uint64_t entry_size) {
    return entry_size == 8 ? 8 : 16;
}

bool cpu_is_import(uint64_t relocation_type) {
    return relocation_type == R_X86_64_JUMP_SLOT || relocation_type == R_X86_64_GLOB_DAT;
}

/* The return address is on the stack, so there are no calls to choose among. */
bool cpu_asks_for_other_call(const uint8_t *code, size_t size, size_t at, const uint8_t *site,
                             const struct registers *registers) {
    return false;
}

struct registers cpu_registers_in_call(long number, const uint64_t arguments[6], uint64_t sp,
                                       uint64_t pc) {
    static const uint8_t order[6] = {5, 4, 1, 10, 8, 9};
    struct registers registers = {.values = {[REGISTER_STACK] = sp, [REGISTER_PC] = pc},
                                  .known = 1 << REGISTER_STACK | 1 << REGISTER_PC};
    for (size_t i = 0; number >= 0 && i < sizeof order; i++)
        registers_set(&registers, order[i], arguments[i]);
    return registers;
}

struct registers cpu_registers_from_perf(const uint64_t values[REGISTER_COUNT]) {
    static const uint8_t order[REGISTER_COUNT] = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                  8, 9, 10, 11, 12, 13, 14, 15};
    struct registers registers = {.known = (1 << REGISTER_COUNT) - 1};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers.values[order[i]] = values[i];
    return registers;
}
