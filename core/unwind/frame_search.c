#include "core/unwind/frame_search.h"

#include "core/base/numbers.h"
#include "core/unwind/call_site.h"

enum {
    MAX_PUSHED_ARGUMENT_BYTES = 64,
    MAX_SCAN_BYTES = 256 * 1024,
    MAX_CODE_BYTES = 16 * 1024,
    MAX_CANDIDATES = 24,
};

/* What the word above a would-be frame says, if it is a return address. */
static enum evidence weigh(const struct frame_search *search, uint64_t frame_pointer,
                           const struct callee *function) {
    uint64_t address;
    return stack_memory_read(search->memory, frame_pointer + 8, &address)
               ? call_site_weigh(search->code, search->epoch, address, function)
               : EVIDENCE_NO_CALL;
}

/* The unwind data says how far below the frame pointer the saved registers reach. */
static uint64_t saved_register_bytes(const struct rule *rule) {
    int64_t deepest = 0;
    for (uint32_t i = 0; i < rule->step_count; i++)
        if (rule->steps[i].base == BASE_CFA && rule->steps[i].loads)
            deepest = MAX(deepest, -(int64_t)rule->steps[i].offset - rule->cfa.offset);
    return (uint64_t)deepest;
}

static bool try_prologue(const struct frame_search *search, const struct callee *function,
                         enum evidence needed, uint64_t *frame_pointer) {
    uint8_t prologue[PROLOGUE_MAX_BYTES] = {0};
    uint32_t guesses[MAX_FRAME_GUESSES];
    size_t size = MIN(sizeof prologue, search->pc - function->address + 7);
    elf_file_read(&search->binary->file, function->address - search->bias, prologue, size);
    size_t count = cpu_guess_local_bytes(prologue, size, guesses);
    /* A call that is not plainly to this function is believed only where the code points. */
    if (needed != EVIDENCE_CALLS && count > 2)
        count -= 2;
    for (uint64_t pushed = 0; pushed <= MAX_PUSHED_ARGUMENT_BYTES; pushed += 8)
        for (size_t i = 0; i < count; i++) {
            *frame_pointer = search->sp + pushed + guesses[i] + saved_register_bytes(search->rule);
            if (weigh(search, *frame_pointer, function) >= needed &&
                search->follow(search->context, *frame_pointer, false).reaches_root)
                return true;
        }
    return false;
}

/* Only a call to this very function will do. The remains of an earlier one may lead to the root as
 * well, but where they join the living frames, a call is to another function than the trail has. */
static bool scan(const struct frame_search *search, const struct callee *function,
                 uint64_t *frame_pointer) {
    struct trail best = {.end = UINT64_MAX, .odd_calls = UINT32_MAX};
    unsigned candidates = 0;
    for (uint64_t at = search->sp, word;
         best.odd_calls && at < best.end && at - search->sp < MAX_SCAN_BYTES &&
         candidates < MAX_CANDIDATES && stack_memory_read(search->memory, at + 8, &word);
         at += 8) {
        if (weigh(search, at, function) != EVIDENCE_CALLS)
            continue;
        candidates++;
        struct trail trail = search->follow(search->context, at, true);
        if (trail.reaches_root && trail.odd_calls < best.odd_calls) {
            best = trail;
            *frame_pointer = at;
        }
    }
    return best.reaches_root;
}

static bool has_fixed_size(const struct frame_search *search, const struct callee *function) {
    size_t size = MIN(search->pc - function->address, MAX_CODE_BYTES);
    const uint8_t *code =
        elf_file_at(&search->binary->file, function->address - search->bias, size);
    return code && !search->rule->cfa.loads && !cpu_sizes_frame_at_run_time(code, size);
}

bool frame_search_run(const struct frame_search *search, uint64_t *frame_pointer) {
    struct callee function = call_site_callee(search->binary, search->bias, search->pc);
    if (!function.address)
        return false;
    if (has_fixed_size(search, &function) &&
        (try_prologue(search, &function, EVIDENCE_CALLS, frame_pointer) ||
         try_prologue(search, &function, EVIDENCE_CALLS_OTHER, frame_pointer)))
        return true;
    return scan(search, &function, frame_pointer);
}
