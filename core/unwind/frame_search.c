#include "core/unwind/frame_search.h"

#include "core/base/numbers.h"

enum {
    MAX_PUSHED_ARGUMENT_BYTES = 64,
    MAX_SCAN_BYTES = 256 * 1024,
    MAX_CONFIRMATIONS = 24,
    LOWEST_CODE_ADDRESS = 0x10000,
};

enum evidence { EVIDENCE_NONE, EVIDENCE_SOME_CALL, EVIDENCE_CALLS_US };

/* What the word above a would-be frame says, if it is a return address. */
static enum evidence weigh(const struct frame_search *search, uint64_t frame_pointer,
                           uint64_t function) {
    uint64_t address, target = 0;
    uint8_t code[CALL_MAX_BYTES];
    if (!stack_memory_read(search->memory, frame_pointer + 8, &address) ||
        address < LOWEST_CODE_ADDRESS)
        return EVIDENCE_NONE;
    /* Most words are no address of code, and must not each have the process's maps read again. */
    struct code_map *map = search->code;
    __typeof__(map->learn) learn = map->learn;
    map->learn = NULL;
    const struct mapping *mapping = code_map_find(map, address - 1, search->epoch);
    map->learn = learn;
    if (!mapping || !mapping->binary)
        return mapping ? EVIDENCE_SOME_CALL : EVIDENCE_NONE;
    if (!elf_file_read(&mapping->binary->file, address - mapping->bias - sizeof code, code,
                       sizeof code))
        return EVIDENCE_NONE;
    enum call_kind kind = cpu_call_before(code, address, &target);
    if (kind == CALL_DIRECT && target == function)
        return EVIDENCE_CALLS_US;
    if (kind != CALL_NONE)
        return EVIDENCE_SOME_CALL;
    /* A signal handler returns to a trampoline that no call precedes. */
    uint32_t rule = binary_site(map->binaries, mapping->binary, address - 1 - mapping->bias).rule;
    enum rule_kind returns_to = map->binaries->rules.items[rule].kind;
    return returns_to == RULE_SIGNAL || returns_to == RULE_TRAMPOLINE ? EVIDENCE_SOME_CALL
                                                                      : EVIDENCE_NONE;
}

/* The unwind data says how far below the frame pointer the saved registers reach. */
static uint64_t saved_register_bytes(const struct rule *rule) {
    int64_t deepest = 0;
    for (uint32_t i = 0; i < rule->step_count; i++)
        if (rule->steps[i].base == BASE_CFA && rule->steps[i].loads)
            deepest = MAX(deepest, -(int64_t)rule->steps[i].offset - rule->cfa.offset);
    return (uint64_t)deepest;
}

static bool try_prologue(const struct frame_search *search, uint64_t start, enum evidence needed,
                         uint64_t *frame_pointer) {
    uint8_t prologue[PROLOGUE_MAX_BYTES] = {0};
    uint32_t guesses[MAX_FRAME_GUESSES];
    size_t size = MIN(sizeof prologue, search->pc - search->bias - start + 7);
    elf_file_read(&search->binary->file, start, prologue, size);
    size_t count = cpu_guess_local_bytes(prologue, size, guesses);
    /* A call that is not plainly to this function is believed only at the very place expected. */
    for (uint64_t pushed = 0;
         pushed <= (needed == EVIDENCE_CALLS_US ? MAX_PUSHED_ARGUMENT_BYTES : 0); pushed += 8)
        for (size_t i = 0; i < count; i++) {
            if (needed != EVIDENCE_CALLS_US && count > 2 && i >= count - 2)
                break;
            *frame_pointer = search->sp + pushed + guesses[i] + saved_register_bytes(search->rule);
            if (weigh(search, *frame_pointer, start + search->bias) >= needed &&
                search->confirm(search->context, *frame_pointer))
                return true;
        }
    return false;
}

bool frame_search_run(const struct frame_search *search, uint64_t *frame_pointer) {
    uint64_t start = binary_function_start(search->binary, search->pc - search->bias), word;
    if (!start)
        return false;
    if (try_prologue(search, start, EVIDENCE_CALLS_US, frame_pointer) ||
        try_prologue(search, start, EVIDENCE_SOME_CALL, frame_pointer))
        return true;
    /* With alloca the frame's size is not in the code, so only a call to this function will do. */
    unsigned confirmations = 0;
    for (uint64_t at = search->sp;
         at - search->sp < MAX_SCAN_BYTES && confirmations < MAX_CONFIRMATIONS &&
         stack_memory_read(search->memory, at + 8, &word);
         at += 8) {
        if (weigh(search, at, start + search->bias) != EVIDENCE_CALLS_US)
            continue;
        confirmations++;
        if (search->confirm(search->context, at)) {
            *frame_pointer = at;
            return true;
        }
    }
    return false;
}
