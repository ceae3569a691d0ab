/* Follows the stack pointer through code that has no unwind data. It knows the general-purpose
 * instructions that prologues are made of, and stops at any other. */
#include "core/cpu/cpu.h"

#include <string.h>

enum { MAX_TRACED_BYTES = 2048, MAX_INSTRUCTION_BYTES = 16, MAX_FRAME_BYTES = 1 << 20 };
enum { ENCODED_RSP = 4, NO_REGISTER = 16, TWO_BYTES = 0x0f00 };

/* By the numbers that instructions give to registers. */
static const uint8_t dwarf_numbers[16] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

struct instruction {
    unsigned opcode;
    unsigned reg, operand; /* The fields of ModRM; `operand` is NO_REGISTER for memory. */
    int32_t immediate;
    size_t length; /* 0 if unknown. */
};

static const struct form {
    uint16_t first, last;
    bool has_operands;
    uint8_t immediate_bytes;
} forms[] = {
    {0x50, 0x5f},               /* push, pop */
    {0x63, 0x63, true},         /* movslq */
    {0x69, 0x69, true, 4},      /* imul */
    {0x6b, 0x6b, true, 1},      /* imul */
    {0x70, 0x7f, false, 1},     /* jcc */
    {0x80, 0x80, true, 1},      /* arithmetic */
    {0x81, 0x81, true, 4},      /* arithmetic */
    {0x83, 0x83, true, 1},      /* arithmetic */
    {0x84, 0x8b, true},         /* test, xchg, mov */
    {0x8d, 0x8d, true},         /* lea */
    {0x90, 0x90},               /* nop */
    {0xb8, 0xbf, false, 4},     /* mov */
    {0xc0, 0xc1, true, 1},      /* shifts */
    {0xc7, 0xc7, true, 4},      /* mov */
    {0xd0, 0xd3, true},         /* shifts */
    {0xe8, 0xe8, false, 4},     /* call */
    {0xf7, 0xf7, true},         /* test, not, neg, mul, div */
    {0xff, 0xff, true},         /* inc, dec, call, jmp, push */
    {0x0f05, 0x0f05},           /* syscall */
    {0x0f1e, 0x0f1f, true},     /* endbr64, nop */
    {0x0f40, 0x0f4f, true},     /* cmov */
    {0x0f80, 0x0f8f, false, 4}, /* jcc */
    {0x0faf, 0x0faf, true},     /* imul */
    {0x0fb6, 0x0fb7, true},     /* movzx */
};

static const struct form *form_of(unsigned opcode) {
    static const struct form arithmetic = {.has_operands = true};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        if (opcode >= forms[i].first && opcode <= forms[i].last)
            return &forms[i];
    return opcode < 0x40 && (opcode & 7) < 4 ? &arithmetic : NULL;
}

/* The bytes of an address that follow ModRM. */
static size_t address_bytes(uint8_t mode, uint8_t index) {
    size_t kind = mode >> 6, base = mode & 7;
    bool has_index = kind != 3 && base == 4;
    bool has_long_offset = kind == 2 || (kind == 0 && (has_index ? index & 7u : base) == 5);
    return (size_t)has_index + (has_long_offset ? 4 : kind == 1);
}

static struct instruction decode(const uint8_t code[MAX_INSTRUCTION_BYTES]) {
    const uint8_t *at = code + (code[0] == 0xf3);
    unsigned rex = (*at & 0xf0) == 0x40 ? *at++ : 0;
    struct instruction found = {.opcode = *at++, .reg = NO_REGISTER, .operand = NO_REGISTER};
    if (found.opcode == 0x0f)
        found.opcode = TWO_BYTES | *at++;
    const struct form *form = form_of(found.opcode);
    if (!form)
        return found;
    size_t immediate_bytes = form->immediate_bytes;
    bool is_load = (found.opcode & ~7u) == 0xb8;
    if (form->has_operands) {
        found.reg = (*at >> 3 & 7u) | (rex & 4) << 1;
        found.operand = *at >> 6 == 3 ? (*at & 7u) | (rex & 1) << 3 : NO_REGISTER;
        at += 1 + address_bytes(at[0], at[1]);
    } else if (is_load || (found.opcode & ~15u) == 0x50) {
        found.operand = (found.opcode & 7) | (rex & 1) << 3;
    }
    if (found.opcode == 0xff && found.reg > 2)
        return found;
    if (found.opcode == 0xf7 && found.reg == 0)
        immediate_bytes = 4;
    if (immediate_bytes == 4)
        memcpy(&found.immediate, at, sizeof found.immediate);
    else if (immediate_bytes)
        found.immediate = *at < 0x80 ? *at : *at - 0x100;
    found.length = (size_t)(at - code) + (is_load && (rex & 8) ? 8 : immediate_bytes);
    return found;
}

/* Returns false where the stack pointer is copied or set in a way that cannot be followed. */
static bool follow(const struct instruction *step, struct frame_layout *layout) {
    enum { ADD = 0, SUBTRACT = 5, ENCODED_RBP = 5 };
    int64_t depth = layout->depth;
    bool has_constant = step->opcode == 0x81 || step->opcode == 0x83;
    bool is_move = step->opcode == 0x89 || step->opcode == 0x8b || step->opcode == 0x8d;
    if ((step->opcode & ~15u) == 0x50) {
        uint32_t *saved_at = &layout->saved_at[dwarf_numbers[step->operand & 15]];
        bool is_push = step->opcode < 0x58;
        if (is_push && !*saved_at)
            *saved_at = layout->depth + 8;
        else if (!is_push && *saved_at == layout->depth)
            *saved_at = 0;
        depth += is_push ? 8 : -8;
    } else if (has_constant && step->operand == ENCODED_RSP &&
               (step->reg == ADD || step->reg == SUBTRACT)) {
        depth += step->reg == ADD ? -(int64_t)step->immediate : step->immediate;
    } else if (step->operand == ENCODED_RSP ||
               (is_move && step->reg == ENCODED_RSP &&
                (step->opcode != 0x89 || step->operand == ENCODED_RBP))) {
        return false;
    } else if (step->opcode == 0x89 && step->operand == NO_REGISTER) {
        /* Go saves its frame pointer this way. */
        if (step->reg == ENCODED_RBP && !layout->saved_at[REGISTER_FRAME])
            return false;
        layout->stored |= 1u << dwarf_numbers[step->reg & 15];
    }
    layout->depth = (uint32_t)depth;
    return depth >= 0 && depth <= MAX_FRAME_BYTES;
}

bool cpu_trace_frame(const uint8_t *code, size_t size, struct frame_layout *layout) {
    *layout = (struct frame_layout){0};
    size_t at = 0;
    while (at < size && at < MAX_TRACED_BYTES) {
        uint8_t bytes[MAX_INSTRUCTION_BYTES] = {0};
        memcpy(bytes, code + at, size - at < sizeof bytes ? size - at : sizeof bytes);
        struct instruction step = decode(bytes);
        if (!step.length)
            break;
        if (!follow(&step, layout))
            return false;
        at += step.length;
    }
    layout->is_complete = at == size;
    return true;
}
