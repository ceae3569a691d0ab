#include "core/cpu/arm64_instructions.h"
#include "core/cpu/rule.h"

#include <elf.h>

const struct rule rule_on_entry = {
    .kind = RULE_CALL,
    .cfa = {.base = REGISTER_STACK},
    .unchanged = REGISTERS_PRESERVED,
    .step_count = 1,
    .steps = {{0, REGISTER_PC, REGISTER_LINK}},
};

/* What an adrp at `address` gives; 1 for any other instruction. */
static uint64_t page_of(uint32_t word, uint64_t address) {
    int64_t pages = signed_field_of(word, 5, 19) * 4 + field_of(word, 29, 2);
    return (word & 0x9f000000) == 0x90000000
               ? (address & ~UINT64_C(0xfff)) + ((uint64_t)pages << 12)
               : 1;
}

/* The slot that an adrp at `address`, and an ldr after it, load into `loaded`; else 0. */
static uint64_t slot_of(uint32_t page, uint32_t load, uint64_t address, unsigned loaded) {
    if (page_of(page, address) == 1 || (load & 0xffc00000) != 0xf9400000 ||
        base_of(load) != target_of(page) || target_of(load) != loaded)
        return 0;
    return page_of(page, address) + (uint64_t)field_of(load, 10, 12) * 8;
}

static uint64_t slot_loaded(const uint8_t *code, uint64_t address, unsigned loaded) {
    return slot_of(instruction_at(code), instruction_at(code + 4), address, loaded);
}

/* Moves `at` back to what last wrote a register. False if a jump or a call comes first. */
static bool find_writer(const uint8_t *code, size_t *at, unsigned number) {
    while (*at) {
        uint32_t word = instruction_at(code + (*at -= 4));
        struct transfer transfer;
        bool is_branch = (word & 0x1c000000) == 0x14000000;
        if (is_branch)
            return false;
        if (!is_transfer(word, &transfer)
                ? target_of(word) == number
                : transfer.is_load && (target_of(word) == number ||
                                       (transfer.count == 2 && transfer.registers[1] == number)))
            return true;
    }
    return false;
}

/* Under -fno-plt, the call's arguments may be set up between the three instructions. */
static uint64_t slot_called(const uint8_t *code, uint64_t start, unsigned number) {
    size_t at = CALL_MAX_BYTES - 4;
    if (!find_writer(code, &at, number))
        return 0;
    uint32_t load = instruction_at(code + at);
    return find_writer(code, &at, base_of(load))
               ? slot_of(instruction_at(code + at), load, start + at, number)
               : 0;
}

enum call_kind cpu_call_before(const uint8_t *code, uint64_t address, uint64_t *target) {
    uint32_t word = instruction_at(code + CALL_MAX_BYTES - 4);
    if (address % INSTRUCTION_ALIGNMENT)
        return CALL_NONE;
    if (is_direct_call(word)) {
        *target = address - 4 + (uint64_t)(4 * signed_field_of(word, 0, 26));
        return CALL_DIRECT;
    }
    if (!is_indirect_call(word))
        return CALL_NONE;
    *target = slot_called(code, address - CALL_MAX_BYTES, base_of(word));
    return *target ? CALL_THROUGH_SLOT : CALL_INDIRECT;
}

enum call_kind cpu_jump_at(const uint8_t *code, size_t size, uint64_t address, uint64_t *target) {
    int64_t distance;
    if (size < 4 || address % INSTRUCTION_ALIGNMENT)
        return CALL_NONE;
    if (!is_direct_jump(instruction_at(code), &distance))
        return is_indirect_jump(instruction_at(code)) ? CALL_INDIRECT : CALL_NONE;
    *target = address + (uint64_t)distance;
    return CALL_DIRECT;
}

/* An adrp, and then an add. */
bool cpu_points_before(const uint8_t *code, uint64_t address, uint64_t target) {
    size_t at = CALL_MAX_BYTES - 4;
    uint32_t word = instruction_at(code + at);
    int64_t amount;
    return is_addition(word, &amount) && (uint64_t)amount == (target & 0xfff) &&
           find_writer(code, &at, base_of(word)) &&
           page_of(instruction_at(code + at), address - CALL_MAX_BYTES + at) == target >> 12 << 12;
}

/* A stub is [bti c], adrp x16, ldr x17, add x16, [autia1716], br x17. Returns 0 for other code. */
static uint32_t stub_length(const uint8_t *code, size_t size) {
    uint32_t at = size >= 4 && instruction_at(code) == BTI_C ? 4 : 0;
    if (at + 16 > size || !slot_loaded(code + at, UINT64_C(1) << 40, 17))
        return 0;
    at += 12;
    at += instruction_at(code + at) == AUTIA1716 ? 4 : 0;
    return at + 4 <= size && instruction_at(code + at) == BR_X17 ? at + 4 : 0;
}

uint64_t cpu_stub_slot(const uint8_t *code, size_t size, uint64_t address) {
    if (!stub_length(code, size))
        return 0;
    size_t at = instruction_at(code) == BTI_C ? 4 : 0;
    return slot_loaded(code + at, address + at, 17);
}

/* Stubs take 16 or 24 bytes, and the header does not say which. */
uint32_t cpu_stub_bytes(const uint8_t *code, size_t size, uint64_t entry_size) {
    return stub_length(code, size) ?: INSTRUCTION_ALIGNMENT;
}

bool cpu_is_import(uint64_t relocation_type) {
    return relocation_type == R_AARCH64_JUMP_SLOT || relocation_type == R_AARCH64_GLOB_DAT;
}

enum { REGISTER_CALL_NUMBER = 8 };

/* It begins by moving x0 to x8, or by a jump to a function that does. */
static bool takes_call_number(const uint8_t *code, size_t size, size_t at) {
    enum { MAX_STEPS = 4 };
    int64_t distance;
    for (int steps = 0; steps < MAX_STEPS && size >= 4 && at <= size - 4; steps++) {
        uint32_t word = instruction_at(code + at);
        if (word == BTI_C)
            at += 4;
        else if (is_plain_jump(word) && is_direct_jump(word, &distance))
            at += (size_t)distance;
        else
            return (word & 0x7fffffff) == 0x2a0003e8;
    }
    return false;
}

bool cpu_asks_for_other_call(const uint8_t *code, size_t size, size_t at, const uint8_t *site,
                             const struct registers *registers) {
    size_t writer = CALL_MAX_BYTES - 4;
    if (!(registers->known & REGISTER_BIT(REGISTER_CALL_NUMBER)) ||
        !takes_call_number(code, size, at) || !find_writer(site, &writer, 0))
        return false;
    uint32_t word = instruction_at(site + writer);
    bool is_constant = (word & 0x7fe00000) == 0x52800000;
    return is_constant && field_of(word, 5, 16) != registers->values[REGISTER_CALL_NUMBER];
}

struct registers cpu_registers_in_call(long number, const uint64_t arguments[6], uint64_t sp,
                                       uint64_t pc) {
    struct registers registers = {0};
    registers_set(&registers, REGISTER_STACK, sp);
    registers_set(&registers, REGISTER_PC, pc);
    if (number < 0)
        return registers;
    registers_set(&registers, REGISTER_CALL_NUMBER, (uint64_t)number);
    for (unsigned i = 0; i < 6; i++)
        registers_set(&registers, i, arguments[i]);
    return registers;
}

struct registers cpu_registers_from_perf(const uint64_t values[REGISTER_COUNT]) {
    struct registers registers = {.known = PERF_REGISTER_MASK};
    memcpy(registers.values, values, sizeof registers.values);
    return registers;
}
