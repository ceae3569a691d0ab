/* The length of any instruction, and the operands of the general-purpose ones. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ENCODED_RSP = 4, ENCODED_RBP = 5, NO_REGISTER = 16 };
/* Added to the opcodes that follow 0f; and the one opcode of all that work on vectors or floats. */
enum { TWO_BYTES = 0x0f00, VECTOR_OPCODE = 0xffff };

struct instruction {
    unsigned opcode;
    unsigned reg, operand; /* The fields of ModRM; `operand` is NO_REGISTER for memory. */
    unsigned base;         /* Of an address that is a register plus `offset`; else NO_REGISTER. */
    int32_t offset, immediate;
    bool is_relative; /* Its address is from rip. */
    bool is_wide;     /* On 64 bits. */
    size_t length;    /* 0 if it is invalid, or runs past the end. */
};

/* By the numbers that instructions give to registers. */
extern const uint8_t dwarf_numbers[16];

struct instruction instruction_decode(const uint8_t *code, size_t size);

static inline bool is_push(const struct instruction *step) {
    return (step->opcode & ~7u) == 0x50;
}

static inline bool is_pop(const struct instruction *step) {
    return (step->opcode & ~7u) == 0x58;
}

/* These two move a constant, the flags or a ModRM operand. */
static inline bool is_other_push(const struct instruction *step) {
    return step->opcode == 0x68 || step->opcode == 0x6a || step->opcode == 0x9c ||
           (step->opcode == 0xff && (step->reg & 7) == 6);
}

static inline bool is_other_pop(const struct instruction *step) {
    return step->opcode == 0x8f || step->opcode == 0x9d;
}

static inline bool is_leave(const struct instruction *step) {
    return step->opcode == 0xc9;
}

static inline bool is_call(const struct instruction *step) {
    return step->opcode == 0xe8 || (step->opcode == 0xff && (step->reg & 7) == 2);
}

static inline bool is_plain_jump(const struct instruction *step) {
    return step->opcode == 0xe9 || step->opcode == 0xeb;
}

static inline bool is_conditional_jump(const struct instruction *step) {
    return (step->opcode & ~15u) == 0x70 || (step->opcode & ~15u) == (TWO_BYTES | 0x80) ||
           (step->opcode & ~3u) == 0xe0;
}

static inline bool is_return(const struct instruction *step) {
    return step->opcode == 0xc3;
}

static inline bool is_jump_through_slot(const struct instruction *step) {
    return step->opcode == 0xff && (step->reg & 7) == 4 && step->is_relative;
}

/* An indirect jump, a far call, or a trap. */
static inline bool is_dead_end(const struct instruction *step) {
    return (step->opcode == 0xff && (step->reg & 7) >= 3 && (step->reg & 7) <= 5) ||
           step->opcode == 0xcc || step->opcode == 0xf4 || step->opcode == (TWO_BYTES | 0x0b);
}

/* add or sub of a constant, on a register. */
static inline bool is_addition(const struct instruction *step, int64_t *amount) {
    enum { ADD = 0, SUBTRACT = 5 };
    *amount = step->reg == ADD ? step->immediate : -(int64_t)step->immediate;
    return (step->opcode == 0x81 || step->opcode == 0x83) && step->operand != NO_REGISTER &&
           (step->reg == ADD || step->reg == SUBTRACT);
}
