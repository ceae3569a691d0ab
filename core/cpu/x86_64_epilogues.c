/* Works out a frame by running on to a return, and noting what is taken off the stack on the way.
 * Unlike a prologue, that needs no symbol to start from. musl has no unwind data at all. */
#include "core/cpu/rule.h"
#include "core/cpu/x86_64_instructions.h"

enum { MAX_STEPS = 8192, MAX_OPEN_PATHS = 192, MAX_FRAME_BYTES = 1 << 20, MAX_UNALIGNED_CALLS = 4 };
enum { SYSCALL = TWO_BYTES | 0x05, STORE = 0x89, LOAD = 0x8b, LOAD_ADDRESS = 0x8d };
enum { NOP = 0x90, LONG_NOP = TWO_BYTES | 0x1e, NO_TARGET = -1 };

/* An offset from what rsp or rbp held at the address in question; unknown with NO_REGISTER. */
struct place {
    unsigned base;
    int32_t offset;
};

/* Where the caller's value of a register is. A base of 0 says that it has not left the register. */
struct keeping {
    struct place origin, saved_origin, saved_at;
    enum { UNSAVED, STORED, PUSHED } saving;
};

/* Calls by the stack's alignment at them, 0 or 8. */
struct calls {
    unsigned count;
    int64_t targets[MAX_UNALIGNED_CALLS];
};

struct path {
    size_t at;
    struct place sp, fp;
    struct keeping keepings[NO_REGISTER];
    struct calls calls[2];
};

struct code {
    const uint8_t *bytes;
    size_t size;
};

static struct instruction instruction_in(struct code code, size_t at) {
    return at < code.size ? instruction_decode(code.bytes + at, code.size - at)
                          : (struct instruction){0};
}

static struct place place_of(const struct path *path, unsigned base, int64_t offset) {
    struct place from = base == ENCODED_RSP   ? path->sp
                        : base == ENCODED_RBP ? path->fp
                                              : (struct place){NO_REGISTER};
    offset += from.offset;
    return offset > -MAX_FRAME_BYTES && offset < MAX_FRAME_BYTES
               ? (struct place){from.base, (int32_t)offset}
               : (struct place){NO_REGISTER};
}

static void set_pointer(struct path *path, unsigned number, struct place value) {
    if (number == ENCODED_RSP)
        path->sp = value;
    else if (number == ENCODED_RBP)
        path->fp = value;
}

/* The function may not have saved the register yet, or may jump to another that saves it again. */
static void store(struct path *path, unsigned number, struct place place, bool is_pushed) {
    struct keeping *keeping = &path->keepings[number];
    if (keeping->saving < (is_pushed ? PUSHED : STORED) && place.base != NO_REGISTER)
        *keeping =
            (struct keeping){keeping->origin, keeping->origin, place, is_pushed ? PUSHED : STORED};
}

/* Only the last load before the return counts. */
static void load(struct path *path, unsigned number, struct place place) {
    struct keeping *keeping = &path->keepings[number];
    if (keeping->saving && keeping->saved_at.base == place.base &&
        keeping->saved_at.offset == place.offset)
        keeping->origin = keeping->saved_origin;
    else if (place.base == ENCODED_RBP || (place.base == ENCODED_RSP && place.offset >= 0))
        keeping->origin = place;
    set_pointer(path, number, (struct place){NO_REGISTER});
}

static void pop(struct path *path, unsigned number) {
    struct place top = path->sp;
    path->sp = place_of(path, ENCODED_RSP, 8);
    if (number == NO_REGISTER)
        return;
    load(path, number, top);
    path->keepings[number].saving = UNSAVED;
}

/* The register that an instruction overwrites, of those that can matter here. */
static unsigned target_of(const struct instruction *step) {
    unsigned opcode = step->opcode;
    bool compares = (opcode & ~7u) == 0x38 || (opcode & ~1u) == 0x84 ||
                    ((opcode & ~3u) == 0x80 && (step->reg & 7) == 7) ||
                    ((opcode & ~1u) == 0xf6 && (step->reg & 6) != 2);
    bool writes_reg =
        opcode < 0x40 ? opcode & 2
                      : opcode == 0x63 || opcode == 0x69 || opcode == 0x6b ||
                            (opcode & ~15u) == (TWO_BYTES | 0x40) || opcode == (TWO_BYTES | 0xaf) ||
                            (opcode >= (TWO_BYTES | 0xb6) && opcode <= (TWO_BYTES | 0xbf));
    unsigned target = compares ? NO_REGISTER : writes_reg ? step->reg : step->operand;
    /* On a byte, the number of rsp stands for ah. */
    return target == ENCODED_RSP && !step->is_wide ? NO_REGISTER : target;
}

static void note_call(struct code code, struct path *path, const struct instruction *call) {
    size_t end = path->at + call->length;
    struct instruction next = instruction_in(code, end);
    bool may_end_function = is_push(&next) || next.opcode == NOP || (next.opcode & ~1u) == LONG_NOP;
    if (path->sp.base != ENCODED_RSP)
        return;
    struct calls *calls = &path->calls[path->sp.offset % 16 != 0];
    if (calls->count < MAX_UNALIGNED_CALLS)
        calls->targets[calls->count] =
            call->opcode == 0xe8 && !may_end_function ? (int64_t)end + call->immediate : NO_TARGET;
    calls->count++;
}

static void follow(struct code code, struct path *path, const struct instruction *step) {
    unsigned opcode = step->opcode;
    int64_t amount;
    bool is_of_memory = step->operand == NO_REGISTER;
    if (is_push(step) || is_other_push(step)) {
        path->sp = place_of(path, ENCODED_RSP, -8);
        if (is_push(step))
            store(path, step->operand, path->sp, true);
    } else if (is_pop(step) || is_other_pop(step)) {
        pop(path, step->operand);
    } else if (is_leave(step)) {
        path->sp = path->fp;
        pop(path, ENCODED_RBP);
    } else if (is_call(step)) {
        note_call(code, path, step);
    } else if (step->is_wide && is_addition(step, &amount)) {
        set_pointer(path, step->operand, place_of(path, step->operand, amount));
    } else if (step->is_wide && opcode == STORE && is_of_memory) {
        store(path, step->reg, place_of(path, step->base, step->offset), false);
    } else if (step->is_wide && opcode == STORE) {
        set_pointer(path, step->operand, place_of(path, step->reg, 0));
    } else if (step->is_wide && opcode == LOAD && is_of_memory) {
        load(path, step->reg, place_of(path, step->base, step->offset));
    } else if (opcode == LOAD || opcode == LOAD_ADDRESS) {
        unsigned source = !step->is_wide ? NO_REGISTER : is_of_memory ? step->base : step->operand;
        set_pointer(path, step->reg, place_of(path, source, step->offset));
    } else {
        set_pointer(path, target_of(step), (struct place){NO_REGISTER});
    }
}

static bool finish(const struct path *path, struct rule *rule) {
    if (path->sp.base == NO_REGISTER || path->sp.offset < 0 || path->sp.offset % 8)
        return false;
    *rule = rule_on_entry;
    rule->cfa.base = dwarf_numbers[path->sp.base];
    rule->cfa.offset += path->sp.offset;
    for (unsigned number = 0; number < NO_REGISTER; number++) {
        register_set bit = REGISTER_BIT(dwarf_numbers[number]) & REGISTERS_PRESERVED;
        struct place place = path->keepings[number].origin;
        if (!bit || !place.base)
            continue;
        rule->unchanged &= ~bit;
        if (place.base == path->sp.base)
            rule->steps[rule->step_count++] = (struct register_rule){
                place.offset - rule->cfa.offset, dwarf_numbers[number], BASE_CFA, true};
    }
    return true;
}

static bool find_return(struct code code, struct path start, bool may_ask_callees,
                        struct rule *rule);

static struct path path_from(size_t at) {
    return (struct path){at, {ENCODED_RSP}, {ENCODED_RBP}};
}

/* A call is made with the stack aligned. A path that ran on past one that never returns, into the
 * next function, comes out 8 bytes off. So does a call of a small function that the compiler knows
 * to need no alignment, and that one can be seen to return. */
// NOLINTNEXTLINE(misc-no-recursion): only one level deep.
static bool calls_fit(struct code code, const struct path *path, bool may_ask_callees) {
    if (path->sp.base != ENCODED_RSP)
        return true;
    const struct calls *unaligned = &path->calls[path->sp.offset % 16 != 0];
    if (unaligned->count > (may_ask_callees ? MAX_UNALIGNED_CALLS : 0))
        return false;
    struct rule unused;
    for (unsigned i = 0; i < unaligned->count; i++)
        if (!find_return(code, path_from((size_t)unaligned->targets[i]), false, &unused))
            return false;
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool find_return(struct code code, struct path start, bool may_ask_callees,
                        struct rule *rule) {
    struct path paths[MAX_OPEN_PATHS];
    size_t jumps[MAX_STEPS], jump_count = 0, returns = 0;
    paths[0] = start;
    for (size_t open = 1, steps = 0; open && steps < MAX_STEPS; steps++) {
        struct path *path = &paths[open - 1];
        struct instruction step = instruction_in(code, path->at);
        bool is_jump = is_plain_jump(&step) || is_conditional_jump(&step);
        /* A jump through the GOT is a tail call, though maybe of a function that never returns. */
        bool leaves = is_return(&step) || (may_ask_callees && is_jump_through_slot(&step));
        if (step.length && leaves &&
            calls_fit(code, path, may_ask_callees && returns++ < MAX_UNALIGNED_CALLS) &&
            finish(path, rule))
            return true;
        if (!step.length || is_return(&step) || is_dead_end(&step) ||
            (is_jump && was_visited(jumps, jump_count, path->at))) {
            open--;
            continue;
        }
        follow(code, path, &step);
        if (is_jump)
            jumps[jump_count++] = path->at;
        size_t next = path->at + step.length;
        path->at = is_jump ? next + (size_t)(int64_t)step.immediate : next;
        if (is_conditional_jump(&step) && open < MAX_OPEN_PATHS) {
            /* The way that leads further ahead is the likelier to reach the return. */
            paths[open] = *path;
            paths[step.immediate > 0 ? open - 1 : open].at = next;
            open++;
        }
    }
    return false;
}

/* Decoding that starts anywhere falls into step within a few instructions. */
static size_t start_of_instruction(struct code code, size_t at) {
    enum { RUN_UP_BYTES = 128 };
    size_t start = at > RUN_UP_BYTES ? at - RUN_UP_BYTES : 0;
    for (size_t length; start + (length = instruction_in(code, start).length ?: 1) <= at;)
        start += length;
    return start;
}

bool cpu_rule_by_epilogue(const uint8_t *bytes, size_t size, size_t at, struct rule *rule) {
    struct code code = {bytes, size};
    size_t start = start_of_instruction(code, at);
    struct instruction step = instruction_in(code, start);
    /* A return address comes with 1 taken off, as does that of a thread in a system call. */
    bool is_in_call = start + step.length == at + 1 && (is_call(&step) || step.opcode == SYSCALL);
    return (start == at || is_in_call) && find_return(code, path_from(start), true, rule);
}
