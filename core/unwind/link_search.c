#include "core/unwind/link_search.h"

#include "core/unwind/frame_search.h"

/* A frame of the wrong size shows at the very next step; the others are a margin. */
enum { CHECKED_FRAMES = 3 };

/* A candidate that the stack bears out. */
struct fit {
    struct walk caller;
    uint64_t function;
    enum call_match match; /* Of the return address in its frame. */
    struct registers next; /* Of the frame above it. */
};

/* Whether the frame pointer points at the frame's own record, where it has one. */
static bool is_chained(const struct walk *walk, const struct rule *rule) {
    const struct registers *registers = &walk->registers;
    int32_t offset;
    return rule->cfa.base != REGISTER_STACK || !walk_frame_record(rule, &offset) ||
           !(registers->known & REGISTER_BIT(REGISTER_FRAME)) ||
           registers->values[REGISTER_FRAME] ==
               walk_sp(walk) + (uint64_t)((int64_t)rule->cfa.offset + offset);
}

static bool leads_on(struct walk walk, bool needs_chain) {
    for (int depth = 0; depth < CHECKED_FRAMES; depth++) {
        const struct rule *rule = walk.callbacks->rule_at(walk.context, walk_address(&walk));
        if (!rule || (needs_chain && !depth && !is_chained(&walk, rule)))
            return false;
        /* Code without unwind data says nothing either way. */
        if (rule->kind == RULE_NONE)
            return true;
        enum walk_status status = walk_step(&walk, rule);
        if (status != WALK_NEXT)
            return status != WALK_CUT;
        if (walk.is_after_call &&
            walk.callbacks->match_call(walk.context, walk.registers.values[REGISTER_PC],
                                       &(struct callee){0}) == MATCH_NO_CALL)
            return false;
    }
    return true;
}

static bool try_candidate(const struct walk *leaf, const struct rule *leaf_rule,
                          uint64_t return_address, struct fit *fit) {
    const struct walk_callbacks *callbacks = leaf->callbacks;
    struct walk walk = *leaf;
    struct callee function;
    registers_set(&walk.registers, REGISTER_LINK, return_address);
    if (walk_step(&walk, leaf_rule) != WALK_NEXT)
        return false;
    fit->caller = walk;
    const struct rule *rule = callbacks->rule_at(walk.context, walk_address(&walk));
    enum walk_status status = rule && rule->kind == RULE_CALL ? walk_step(&walk, rule) : WALK_CUT;
    if (status == WALK_NEEDS_FRAME_POINTER)
        status = frame_search_step_by_size(&walk, rule);
    if (status != WALK_NEXT ||
        !callbacks->function_at(walk.context, walk_address(&fit->caller), &function))
        return false;
    fit->function = function.address;
    fit->next = walk.registers;
    fit->match = callbacks->match_call(walk.context, walk.registers.values[REGISTER_PC], &function);
    return fit->match != MATCH_NO_CALL && leads_on(walk, fit->match != MATCH_CALLS);
}

static bool have_same_callers(const struct fit *a, const struct fit *b) {
    const uint64_t *ours = a->next.values, *theirs = b->next.values;
    return ours[REGISTER_PC] == theirs[REGISTER_PC] &&
           (ours[REGISTER_STACK] == theirs[REGISTER_STACK] ||
            ((a->next.known & b->next.known & REGISTER_BIT(REGISTER_FRAME)) &&
             ours[REGISTER_FRAME] == theirs[REGISTER_FRAME]));
}

enum walk_status link_search_step(struct walk *walk, const struct rule *rule,
                                  const struct link_candidates *candidates,
                                  enum link_certainty *certainty) {
    const struct rule leaf_rule = *rule; /* Callbacks may move the original. */
    struct fit best = {.match = MATCH_NO_CALL}, fit;
    bool is_in_doubt = false;
    for (size_t i = 0; i < candidates->count; i++) {
        /* A call to some other function counts only for want of a better one. */
        if (!try_candidate(walk, &leaf_rule, candidates->return_addresses[i], &fit) ||
            (fit.match < MATCH_MAY_CALL && best.match >= MATCH_MAY_CALL))
            continue;
        bool is_first = !best.match || (best.match < MATCH_MAY_CALL && fit.match >= MATCH_MAY_CALL);
        is_in_doubt = !is_first && (is_in_doubt || !have_same_callers(&best, &fit));
        if (fit.match > best.match) {
            best = fit;
            *certainty = KNOWS_CALL;
        } else if (fit.match == best.match && *certainty != KNOWS_ONLY_FRAME) {
            *certainty = fit.function == best.function ? KNOWS_FUNCTION : KNOWS_ONLY_FRAME;
        }
    }
    if (!best.match || is_in_doubt)
        return WALK_CUT;
    if ((best.match < MATCH_MAY_CALL && !candidates->is_complete) ||
        (best.match < MATCH_CALLS && candidates->is_pointed_to))
        *certainty = KNOWS_ONLY_FRAME;
    *walk = best.caller;
    return WALK_NEXT;
}
