#include "core/unwind/walk.h"

/* For code with a frame pointer and no unwind data. */
static const struct rule frame_pointer_rule = {
    .kind = RULE_CALL,
    .cfa = {.base = REGISTER_FRAME, .offset = 16},
    .step_count = 2,
    .steps = {{-16, REGISTER_FRAME, BASE_CFA, true}, {-8, REGISTER_PC, BASE_CFA, true}},
};

static bool knows(const struct registers *registers, unsigned number) {
    return registers->known >> number & 1;
}

static bool apply(struct walk *walk, const struct rule *rule) {
    struct registers *registers = &walk->registers;
    uint64_t cfa = registers->values[rule->cfa.base] + (uint64_t)(int64_t)rule->cfa.offset,
             values[REGISTER_COUNT];
    if (!knows(registers, rule->cfa.base) ||
        (rule->cfa.loads && !stack_memory_read(walk->memory, cfa, &cfa)))
        return false;
    cfa += (uint64_t)(int64_t)rule->cfa_adjustment;
    /* A caller's frame lies above its callee's, unless a signal switched stacks. */
    if (rule->kind != RULE_SIGNAL && cfa < registers->values[REGISTER_STACK] + walk->is_after_call)
        return false;
    register_set known = (registers->known & rule->unchanged) | REGISTER_BIT(REGISTER_STACK);
    for (uint32_t i = 0; i < rule->step_count; i++) {
        const struct register_rule *step = &rule->steps[i];
        values[i] = (step->base == BASE_CFA ? cfa : registers->values[step->base]) +
                    (uint64_t)(int64_t)step->offset;
        if (step->base != BASE_CFA && !knows(registers, step->base))
            continue;
        if (!step->loads || stack_memory_read(walk->memory, values[i], &values[i])) {
            known |= REGISTER_BIT(step->target);
        } else if (!walk->is_after_call && values[i] < walk->memory->start &&
                   step->target != REGISTER_PC) {
            /* The slot is below the stack pointer: the epilogue has already popped it. */
            values[i] = registers->values[step->target];
            known |= registers->known & REGISTER_BIT(step->target);
        }
    }
    for (uint32_t i = 0; i < rule->step_count; i++)
        registers->values[rule->steps[i].target] = values[i];
    registers->values[REGISTER_PC] = cpu_strip_signature(registers->values[REGISTER_PC]);
    registers->values[REGISTER_STACK] = cfa;
    registers->known = known;
    walk->is_after_call = rule->kind != RULE_SIGNAL;
    return knows(registers, REGISTER_PC);
}

static struct rule rule_of_layout(const struct frame_layout *layout) {
    struct rule rule = rule_on_entry;
    rule.cfa.offset += (int32_t)layout->depth;
    rule.unchanged &= ~layout->stored;
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (!layout->saved_at[number] || !(REGISTERS_PRESERVED >> number & 1))
            continue;
        rule.unchanged &= ~REGISTER_BIT(number);
        rule.steps[rule.step_count++] = (struct register_rule){
            -8 - (int32_t)layout->saved_at[number], (uint8_t)number, BASE_CFA, true};
    }
    return rule;
}

/* Hand-written assembly often has neither unwind data nor a frame pointer. What its instructions
 * say of its frame is believed only if the return address there follows a call that fits. */
static bool step_by_layout(struct walk *walk, const struct callee *function,
                           const struct frame_layout *layout) {
    uint64_t return_address;
    if (!stack_memory_read(walk->memory, walk_sp(walk) + layout->depth, &return_address) ||
        walk->callbacks->match_call(walk->context, return_address, function) <
            (layout->is_complete ? MATCH_MAY_CALL : MATCH_CALLS))
        return false;
    struct rule rule = rule_of_layout(layout);
    return apply(walk, &rule);
}

/* A frame pointer that is really a caller's would leave frames out. So it is followed only where
 * the function may have made one, and believed only if it leads to code that may have called it. */
static enum walk_status step_without_rule(struct walk *walk, enum rule_kind kind) {
    const struct walk_callbacks *callbacks = walk->callbacks;
    struct callee function = {0};
    struct frame_layout layout;
    if (kind == RULE_NONE && !callbacks->function_at(walk->context, walk_address(walk), &function))
        function.address = 0;
    uint64_t offset = walk->registers.values[REGISTER_PC] - function.address;
    if (function.address && offset <= function.code_size &&
        cpu_trace_frame(function.code, offset, &layout))
        return step_by_layout(walk, &function, &layout) ? WALK_NEXT : WALK_CUT;
    if (!apply(walk, &frame_pointer_rule))
        return WALK_CUT;
    if (HAS_LINK_REGISTER)
        walk->registers.known &= ~REGISTER_BIT(REGISTER_STACK);
    const struct rule *next = callbacks->rule_at(walk->context, walk_address(walk));
    return next && (!function.address || next->kind == RULE_ROOT ||
                    callbacks->match_call(walk->context, walk->registers.values[REGISTER_PC],
                                          &function))
               ? WALK_NEXT
               : WALK_CUT;
}

/* With a link register, a frame record may lie anywhere in its frame. So a step by one gives only a
 * lower bound for the stack pointer, until a caller's rule says where in its frame its own is. */
static bool recover_stack_pointer(struct walk *walk, const struct rule *rule) {
    struct registers *registers = &walk->registers;
    int32_t offset;
    if (!walk_frame_record(rule, &offset) || !knows(registers, REGISTER_FRAME))
        return false;
    uint64_t sp =
        registers->values[REGISTER_FRAME] - (uint64_t)((int64_t)offset + rule->cfa.offset);
    if (sp < walk_sp(walk))
        return false;
    registers_set(registers, REGISTER_STACK, sp);
    return true;
}

bool walk_frame_record(const struct rule *rule, int32_t *offset) {
    const struct register_rule *frame = NULL, *pc = NULL;
    for (const struct register_rule *step = rule->steps; step < rule->steps + rule->step_count;
         step++)
        if (step->base == BASE_CFA && step->loads) {
            frame = step->target == REGISTER_FRAME ? step : frame;
            pc = step->target == REGISTER_PC ? step : pc;
        }
    *offset = frame ? frame->offset : 0;
    return frame && pc && pc->offset == frame->offset + 8;
}

static bool lacks_link(const struct walk *walk, const struct rule *rule) {
    if (walk->is_after_call || knows(&walk->registers, REGISTER_LINK))
        return false;
    for (size_t i = 0; i < rule->step_count; i++)
        if (rule->steps[i].target == REGISTER_PC)
            return rule->steps[i].base == REGISTER_LINK;
    return false;
}

enum walk_status walk_step(struct walk *walk, const struct rule *rule) {
    if (rule->kind == RULE_ROOT || (rule->kind == RULE_TRAMPOLINE && walk->is_after_call))
        return WALK_ROOT;
    bool is_guess = rule->kind == RULE_NONE || rule->kind == RULE_TRAMPOLINE;
    if (!is_guess && rule->cfa.base == REGISTER_FRAME && !knows(&walk->registers, REGISTER_FRAME))
        return WALK_NEEDS_FRAME_POINTER;
    if (HAS_LINK_REGISTER && lacks_link(walk, rule))
        return WALK_NEEDS_LINK;
    if (HAS_LINK_REGISTER && !is_guess && rule->cfa.base == REGISTER_STACK &&
        !knows(&walk->registers, REGISTER_STACK) && !recover_stack_pointer(walk, rule))
        return WALK_CUT;
    if (is_guess)
        return step_without_rule(walk, rule->kind);
    if (!apply(walk, rule))
        return WALK_CUT;
    if (walk->registers.values[REGISTER_PC])
        return WALK_NEXT;
    return rule->kind == RULE_SIGNAL ? WALK_CUT : WALK_ROOT;
}
