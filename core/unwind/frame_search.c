#include "core/unwind/frame_search.h"

#include "core/base/numbers.h"

enum {
    MAX_SCAN_BYTES = 256 * 1024,
    MAX_CODE_BYTES = 16 * 1024,
    MAX_CANDIDATES = 24,
};

struct search {
    const struct walk *walk;
    struct rule rule; /* A copy, since callbacks may move the original. */
    struct callee function;
    uint64_t offset; /* Of the frame's address in the function. */
};

/* The result of walking on from a candidate for the frame pointer. */
struct trial {
    bool reaches_root;
    uint64_t last_sp;
    unsigned mismatches; /* Frames whose caller called some other function. */
};

static bool is_mismatch(const struct walk *walk, uint64_t callee_address) {
    struct callee callee;
    return walk->is_after_call &&
           walk->callbacks->function_at(walk->context, callee_address, &callee) &&
           walk->callbacks->match_call(walk->context, walk->registers.values[REGISTER_PC],
                                       &callee) < MATCH_MAY_CALL;
}

static struct trial try_candidate(const struct search *search, uint64_t frame_pointer,
                                  bool counts_mismatches) {
    struct walk walk = *search->walk;
    unsigned mismatches = 0;
    registers_set(&walk.registers, REGISTER_FRAME, frame_pointer);
    enum walk_status status = walk_step(&walk, &search->rule) == WALK_NEXT ? WALK_NEXT : WALK_CUT;
    for (size_t depth = 0; status == WALK_NEXT && depth < UNWIND_MAX_FRAMES; depth++) {
        uint64_t address = walk_address(&walk);
        const struct rule *rule = walk.callbacks->rule_at(walk.context, address);
        status = rule ? walk_step(&walk, rule) : WALK_CUT;
        mismatches += counts_mismatches && status == WALK_NEXT && is_mismatch(&walk, address);
    }
    return (struct trial){status == WALK_ROOT || status == WALK_NEXT, walk_sp(&walk), mismatches};
}

/* The return address is the word above the one that a frame pointer points to. */
static bool match_caller(const struct search *search, uint64_t frame_pointer,
                         enum call_match *match) {
    const struct walk *walk = search->walk;
    uint64_t address;
    if (!stack_memory_read(walk->memory, frame_pointer + 8, &address))
        return false;
    *match = walk->callbacks->match_call(walk->context, address, &search->function);
    return true;
}

/* The unwind data says how far below the frame pointer the saved registers reach. */
static uint64_t saved_register_bytes(const struct rule *rule) {
    int64_t deepest = 0;
    for (uint32_t i = 0; i < rule->step_count; i++)
        if (rule->steps[i].base == BASE_CFA && rule->steps[i].loads)
            deepest = MAX(deepest, -(int64_t)rule->steps[i].offset - rule->cfa.offset);
    return (uint64_t)deepest;
}

/* Works out the frame's size from what its prologue subtracts from the stack pointer. */
static bool try_prologue(const struct search *search, enum call_match needed,
                         uint64_t *frame_pointer) {
    uint32_t guesses[MAX_FRAME_GUESSES];
    size_t size = MIN(MIN(PROLOGUE_MAX_BYTES, search->offset + 7), search->function.code_size);
    size_t count = cpu_guess_local_bytes(search->function.code, size, guesses);
    /* With a weak match, trust only sizes that the prologue shows, not the two defaults. */
    if (needed != MATCH_CALLS && count > 2)
        count -= 2;
    uint64_t lowest = walk_sp(search->walk) + saved_register_bytes(&search->rule);
    enum call_match match;
    for (uint64_t pushed = 0; pushed <= MAX_PUSHED_ARGUMENT_BYTES; pushed += 8)
        for (size_t i = 0; i < count; i++) {
            *frame_pointer = lowest + pushed + guesses[i];
            if (match_caller(search, *frame_pointer, &match) && match >= needed &&
                try_candidate(search, *frame_pointer, false).reaches_root)
                return true;
        }
    return false;
}

/* Tries each return address of a call to this very function. A dead frame may lead to the root as
 * well, but has a mismatch where it joins the live ones, so the fewest mismatches win. */
static bool scan(const struct search *search, uint64_t *frame_pointer) {
    struct trial best = {.last_sp = UINT64_MAX, .mismatches = UINT32_MAX};
    unsigned candidates = 0;
    enum call_match match;
    for (uint64_t sp = walk_sp(search->walk), at = sp;
         best.mismatches && at < best.last_sp && at - sp < MAX_SCAN_BYTES &&
         candidates < MAX_CANDIDATES && match_caller(search, at, &match);
         at += 8) {
        if (match != MATCH_CALLS)
            continue;
        candidates++;
        struct trial trial = try_candidate(search, at, true);
        if (trial.reaches_root && trial.mismatches < best.mismatches) {
            best = trial;
            *frame_pointer = at;
        }
    }
    return best.reaches_root;
}

static bool has_fixed_size(const struct search *search) {
    size_t size = MIN(search->offset, MAX_CODE_BYTES);
    return size < search->function.code_size && !search->rule.cfa.loads &&
           !cpu_sizes_frame_at_run_time(search->function.code, size);
}

static enum walk_status step(struct walk *walk, const struct rule *rule, bool scans_any) {
    struct search search = {walk, *rule};
    uint64_t found = 0;
    if (!walk->callbacks->function_at(walk->context, walk_address(walk), &search.function) ||
        !search.function.address)
        return WALK_CUT;
    search.offset = walk_address(walk) - search.function.address;
    bool is_fixed = has_fixed_size(&search);
    bool is_from_prologue = is_fixed && (try_prologue(&search, MATCH_CALLS, &found) ||
                                         try_prologue(&search, MATCH_CALLS_OTHER, &found));
    if (!is_from_prologue && ((is_fixed && !scans_any) || !scan(&search, &found)))
        return WALK_CUT;
    registers_set(&walk->registers, REGISTER_FRAME, found);
    return walk_step(walk, &search.rule);
}

enum walk_status frame_search_step(struct walk *walk, const struct rule *rule) {
    return step(walk, rule, true);
}

enum walk_status frame_search_step_by_size(struct walk *walk, const struct rule *rule) {
    return step(walk, rule, false);
}
