/* Follows the stack pointer from a function's first instruction, for code that has no unwind data
 * and no way to a return. */
#include "core/cpu/cpu.h"
#include "core/cpu/x86_64_instructions.h"

enum { MAX_TRACED_BYTES = 2048, MAX_JUMPS = 64, MAX_FRAME_BYTES = 1 << 20 };

static bool is_followed(const struct instruction *step) {
    bool moves_stack = is_other_push(step) || is_other_pop(step) || is_leave(step);
    return step->length && !moves_stack && !is_plain_jump(step) && !is_return(step) &&
           !is_dead_end(step);
}

/* Returns false where the stack pointer is copied or set in a way that cannot be followed. */
static bool follow(const struct instruction *step, struct frame_layout *layout) {
    int64_t depth = layout->depth, amount;
    bool is_move = step->opcode == 0x89 || step->opcode == 0x8b || step->opcode == 0x8d;
    if (is_push(step) || is_pop(step)) {
        uint32_t *saved_at = &layout->saved_at[dwarf_numbers[step->operand & 15]];
        if (is_push(step) && !*saved_at)
            *saved_at = layout->depth + 8;
        else if (is_pop(step) && *saved_at == layout->depth)
            *saved_at = 0;
        depth += is_push(step) ? 8 : -8;
    } else if (step->operand == ENCODED_RSP && is_addition(step, &amount)) {
        depth -= amount;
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
    struct {
        size_t target;
        uint32_t depth;
    } jumps[MAX_JUMPS];
    size_t at = 0, jump_count = 0;
    while (at < size && at < MAX_TRACED_BYTES) {
        struct instruction step = instruction_decode(code + at, size - at);
        if (!is_followed(&step))
            break;
        if (!follow(&step, layout))
            return false;
        at += step.length;
        if (is_conditional_jump(&step) && step.immediate > 0 && jump_count < MAX_JUMPS) {
            jumps[jump_count].target = at + (size_t)step.immediate;
            jumps[jump_count++].depth = layout->depth;
        }
        /* What was jumped over may have pushed arguments for a call that never returns. */
        for (size_t i = 0; i < jump_count; i++)
            if (jumps[i].target == at)
                layout->depth = jumps[i].depth;
    }
    layout->is_complete = at == size;
    return true;
}
