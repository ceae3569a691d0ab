/* Works out frames from instructions. The vDSO, the PLT and the kernel's signal trampoline have no
 * unwind data on arm64. */
#include "core/cpu/arm64_instructions.h"
#include "core/cpu/rule.h"

enum { MAX_STEPS = 8192, MAX_OPEN_PATHS = 192, MAX_FRAME_BYTES = 1 << 20 };

static bool is_signal_trampoline(const uint8_t *code, size_t size, size_t at) {
    static const uint32_t calls_sigreturn[] = {0xd2801168, 0xd4000001};
    return at < size && size - at >= sizeof calls_sigreturn &&
           memcmp(code + at, calls_sigreturn, sizeof calls_sigreturn) == 0;
}

bool cpu_signal_rule(const uint8_t *code, size_t size, size_t at, struct rule *rule) {
    /* Past the siginfo, the start of the ucontext and the fault's address. */
    enum { SAVED_REGISTERS = 128 + 176 + 8 };
    /* A return address comes with 1 taken off. */
    if (at % 4 ? !is_signal_trampoline(code, size, at + 1)
               : !is_signal_trampoline(code, size, at) && !is_signal_trampoline(code, size, at - 4))
        return false;
    *rule = (struct rule){.kind = RULE_SIGNAL};
    for (uint8_t number = 0; number < (uint8_t)REGISTER_COUNT; number++) {
        struct register_rule step = {SAVED_REGISTERS + 8 * number, number, REGISTER_STACK, true};
        *(number == REGISTER_STACK ? &rule->cfa : &rule->steps[rule->step_count++]) = step;
    }
    return true;
}

/* Where the caller's value of a register is: in the frame, or still in the register. */
struct origin {
    bool is_in_frame;
    int32_t offset;
};

/* One way from an address to its function's end. Offsets are from the stack pointer there. */
struct path {
    size_t at;
    int64_t sp;
    struct origin origins[REGISTER_STACK];
    /* The function may not have saved a register yet, or may jump to one that saves it again. */
    register_set stored;
    struct {
        struct origin origin;
        int32_t offset;
    } stores[REGISTER_STACK];
    bool has_lost_link;
};

static void follow_store(struct path *path, unsigned number, int32_t offset) {
    if ((path->stored & REGISTER_BIT(number)) || (number == REGISTER_LINK && path->has_lost_link))
        return;
    path->stored |= REGISTER_BIT(number);
    path->stores[number].origin = path->origins[number];
    path->stores[number].offset = offset;
}

static void follow_load(struct path *path, unsigned number, int32_t offset) {
    bool is_own = (path->stored & REGISTER_BIT(number)) && path->stores[number].offset == offset;
    /* What lies below the stack pointer was written after the address. */
    if (is_own || offset >= 0) {
        path->origins[number] =
            is_own ? path->stores[number].origin : (struct origin){true, offset};
        path->stored &= ~REGISTER_BIT(number);
    }
    if (number == REGISTER_LINK)
        path->has_lost_link = !is_own && offset < 0;
}

static void follow_transfer(struct path *path, const struct transfer *transfer) {
    for (unsigned i = 0; i < transfer->count; i++) {
        unsigned number = transfer->registers[i];
        int32_t offset = (int32_t)(path->sp + transfer->offset + 8 * (int64_t)i);
        if (REGISTER_BIT(number) & (REGISTERS_PRESERVED | REGISTER_BIT(REGISTER_LINK)))
            (transfer->is_load ? follow_load : follow_store)(path, number, offset);
    }
    path->sp += transfer->base_change;
}

/* False where the stack pointer can no longer be followed. */
static bool follow(struct path *path, uint32_t word) {
    struct transfer transfer;
    int64_t amount;
    bool is_arithmetic = (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000;
    if (is_transfer(word, &transfer)) {
        if (base_of(word) == REGISTER_STACK)
            follow_transfer(path, &transfer);
        else if (transfer.is_load && transfer.count)
            path->has_lost_link |= transfer.registers[0] == REGISTER_LINK ||
                                   transfer.registers[transfer.count - 1] == REGISTER_LINK;
    } else if (is_addition(word, &amount) && target_of(word) == REGISTER_STACK) {
        path->sp += amount;
        if (base_of(word) != REGISTER_STACK)
            return false;
    } else if (is_direct_call(word) || is_indirect_call(word) ||
               (is_arithmetic && target_of(word) == REGISTER_LINK)) {
        path->has_lost_link = true;
    }
    return !moves_sp_by_unknown(word) && path->sp > -MAX_FRAME_BYTES && path->sp < MAX_FRAME_BYTES;
}

static bool finish(const struct path *path, struct rule *rule) {
    if (path->has_lost_link || path->sp < 0 || path->sp % 16)
        return false;
    *rule = rule_on_entry;
    rule->cfa.offset = (int32_t)path->sp;
    for (uint8_t number = 0; number < (uint8_t)REGISTER_STACK; number++) {
        if (!path->origins[number].is_in_frame)
            continue;
        rule->unchanged &= ~REGISTER_BIT(number);
        bool is_link = number == REGISTER_LINK;
        rule->steps[is_link ? 0 : rule->step_count++] =
            (struct register_rule){path->origins[number].offset - rule->cfa.offset,
                                   is_link ? (uint8_t)REGISTER_PC : number, BASE_CFA, true};
    }
    return true;
}

/* ret and its forms that check a signature; or a jump by the registers that tail calls use. */
static bool leaves_function(uint32_t word) {
    return word == 0xd65f03c0 || (word & ~0x400u) == 0xd65f0bff || word == BR_X16 || word == BR_X17;
}

/* Any other indirect jump or return; brk; udf. */
static bool is_dead_end(uint32_t word) {
    return ((word & 0xfe000000) == 0xd6000000 && !is_indirect_call(word)) ||
           (word & 0xffe0001f) == 0xd4200000 || word >> 16 == 0;
}

/* Runs on to a return, and notes what is taken off the stack on the way. Unlike a prologue, that
 * needs no symbol to start from. A path that runs past a call that never returns, into the next
 * function, has lost its link register and is dropped. */
bool cpu_rule_by_epilogue(const uint8_t *code, size_t size, size_t at, struct rule *rule) {
    struct path paths[MAX_OPEN_PATHS] = {{.at = at & ~(size_t)3}};
    size_t jumps[MAX_STEPS], jump_count = 0;
    for (size_t open = 1, steps = 0; open && steps < MAX_STEPS; steps++) {
        struct path *path = &paths[open - 1];
        uint32_t word = size >= 4 && path->at <= size - 4 ? instruction_at(code + path->at) : 0;
        int64_t distance;
        if (leaves_function(word) && finish(path, rule))
            return true;
        bool is_jump = is_direct_jump(word, &distance);
        if (is_dead_end(word) || !follow(path, word) ||
            (is_jump && was_visited(jumps, jump_count, path->at))) {
            open--;
            continue;
        }
        if (is_jump)
            jumps[jump_count++] = path->at;
        size_t next = path->at + 4;
        path->at = is_jump ? path->at + (size_t)distance : next;
        if (is_jump && !is_plain_jump(word) && open < MAX_OPEN_PATHS) {
            paths[open] = *path;
            paths[open++].at = next;
        }
    }
    return false;
}

/* cpu_rule_by_epilogue has already tried. */
bool cpu_trace_frame(const uint8_t *code, size_t size, struct frame_layout *layout) {
    return false;
}

/* The locals that count are those below the frame record, and a prologue shows them exactly. */
size_t cpu_guess_local_bytes(const uint8_t *prologue, size_t size,
                             uint32_t guesses[MAX_FRAME_GUESSES]) {
    int64_t below = 0, amount;
    bool has_record = false;
    for (size_t at = 0; at + 4 <= size; at += 4) {
        uint32_t word = instruction_at(prologue + at);
        if (!is_addition(word, &amount) || base_of(word) != REGISTER_STACK)
            continue;
        if (target_of(word) == REGISTER_FRAME && !has_record) {
            below = amount;
            has_record = true;
        } else if (target_of(word) == REGISTER_STACK && amount < 0) {
            below -= amount;
        }
    }
    guesses[0] = has_record ? (uint32_t)below : 0;
    return 1;
}

bool cpu_sizes_frame_at_run_time(const uint8_t *code, size_t size) {
    int64_t amount;
    for (size_t at = 0; at + 4 <= size; at += 4) {
        uint32_t word = instruction_at(code + at);
        if (moves_sp_by_unknown(word) ||
            (is_addition(word, &amount) && target_of(word) == REGISTER_STACK &&
             base_of(word) != REGISTER_STACK && base_of(word) != REGISTER_FRAME))
            return true;
    }
    return false;
}
