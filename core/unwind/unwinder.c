#include "core/unwind/unwinder.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/unwind/call_site.h"
#include "core/unwind/frame_search.h"
#include "core/unwind/tail_calls.h"

enum {
    TELLING_FRAMES = 4, /* How far out a function still says what a wait is for. */
    MAX_SEARCHES = 8,
};

struct walk {
    struct code_map *code;
    struct stack_memory *memory;
    uint32_t epoch;
    struct registers registers;
    bool is_after_call;
    unsigned searches;
};

/* Where a walk stands. */
struct place {
    struct site site;
    struct binary *binary;
    uint64_t bias;
    bool is_code;
};

enum outcome { OUTCOME_NEXT, OUTCOME_WHOLE, OUTCOME_CUT };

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

static frame_id named_frame(const struct walk *walk, const char *name) {
    struct model *model = walk->code->binaries->model;
    return frames_named(&model->frames, names_intern(&model->names, name));
}

static frame_id frame_without_binary(struct walk *walk, const struct mapping *mapping,
                                     uint64_t address) {
    struct code_map *code = walk->code;
    if (!mapping)
        return named_frame(walk, FRAME_NAME_UNKNOWN);
    if (!mapping->path || text_starts_with(mapping->path, "/memfd:"))
        return jit_names_frame(&code->jit, code->binaries->model, code->root, code->own_pid,
                               address);
    struct buffer name = {0};
    buffer_format(&name, "[%s]", text_basename(mapping->path));
    frame_id frame = named_frame(walk, name.items);
    array_free(&name);
    return frame;
}

static inline struct place locate(struct walk *walk) {
    uint64_t address = walk->registers.values[REGISTER_PC] - walk->is_after_call;
    const struct mapping *mapping = code_map_find(walk->code, address, walk->epoch);
    if (mapping && mapping->binary)
        return (struct place){
            binary_site(walk->code->binaries, mapping->binary, address - mapping->bias),
            mapping->binary, mapping->bias, true};
    return (struct place){.site.frame = frame_without_binary(walk, mapping, address) & 0xffffff,
                          .is_code = mapping};
}

static inline bool apply(struct walk *walk, const struct rule *rule) {
    struct registers *registers = &walk->registers;
    uint64_t cfa = registers->values[rule->cfa.base] + (uint64_t)(int64_t)rule->cfa.offset,
             values[REGISTER_COUNT];
    if (!knows(registers, rule->cfa.base) ||
        (rule->cfa.loads && !stack_memory_read(walk->memory, cfa, &cfa)))
        return false;
    cfa += (uint64_t)(int64_t)rule->cfa_adjustment;
    /* A stack only shrinks towards its root, unless a signal moved it. */
    if (rule->kind != RULE_SIGNAL && cfa < registers->values[REGISTER_STACK] + walk->is_after_call)
        return false;
    uint32_t known = (registers->known & rule->unchanged) | 1u << REGISTER_STACK;
    for (uint32_t i = 0; i < rule->step_count; i++) {
        const struct rule_step *step = &rule->steps[i];
        values[i] = (step->base == BASE_CFA ? cfa : registers->values[step->base]) +
                    (uint64_t)(int64_t)step->offset;
        if (step->base != BASE_CFA && !knows(registers, step->base))
            continue;
        if (!step->loads || stack_memory_read(walk->memory, values[i], &values[i])) {
            known |= 1u << step->target;
        } else if (!walk->is_after_call && values[i] < walk->memory->start &&
                   step->target != REGISTER_PC) {
            /* Saved below the copy, so the function is on its way out and has restored it. */
            values[i] = registers->values[step->target];
            known |= registers->known & 1u << step->target;
        }
    }
    for (uint32_t i = 0; i < rule->step_count; i++)
        registers->values[rule->steps[i].target] = values[i];
    registers->values[REGISTER_STACK] = cfa;
    registers->known = known;
    walk->is_after_call = rule->kind != RULE_SIGNAL;
    return knows(registers, REGISTER_PC);
}

static struct trail follow(void *value, uint64_t frame_pointer, bool checks_calls);

struct search_context {
    const struct walk *walk;
    const struct rule *rule;
};

/* The kernel does not give a parked thread's frame pointer, so look for it on the stack. */
static bool recover_frame_pointer(struct walk *walk, const struct place *place,
                                  const struct rule *found_rule) {
    struct rule rule = *found_rule; /* Trying a candidate may move the table of rules. */
    if (!place->binary || walk->searches++ >= MAX_SEARCHES)
        return false;
    struct frame_search search = {
        .code = walk->code,
        .epoch = walk->epoch,
        .memory = walk->memory,
        .binary = place->binary,
        .bias = place->bias,
        .rule = &rule,
        .pc = walk->registers.values[REGISTER_PC] - walk->is_after_call,
        .sp = walk->registers.values[REGISTER_STACK],
        .follow = follow,
        .context = &(struct search_context){walk, &rule},
    };
    walk->registers.known |= 1u << REGISTER_FRAME;
    return frame_search_run(&search, &walk->registers.values[REGISTER_FRAME]) && apply(walk, &rule);
}

static inline enum outcome step_out(struct walk *walk, const struct place *place) {
    const struct rule *rule = &walk->code->binaries->rules.items[place->site.rule];
    if (rule->kind == RULE_ROOT || (rule->kind == RULE_TRAMPOLINE && walk->is_after_call))
        return OUTCOME_WHOLE;
    if (rule->kind == RULE_NONE || rule->kind == RULE_TRAMPOLINE) {
        /* That it has a frame pointer is a guess, good only if it leads to code. */
        bool leads_to_code =
            apply(walk, &frame_pointer_rule) &&
            code_map_find(walk->code, walk->registers.values[REGISTER_PC] - 1, walk->epoch);
        return leads_to_code ? OUTCOME_NEXT : OUTCOME_CUT;
    }
    bool lacks_frame_pointer =
        rule->cfa.base == REGISTER_FRAME && !knows(&walk->registers, REGISTER_FRAME);
    if (!(lacks_frame_pointer ? recover_frame_pointer(walk, place, rule) : apply(walk, rule)))
        return OUTCOME_CUT;
    return walk->registers.values[REGISTER_PC] ? OUTCOME_NEXT : OUTCOME_WHOLE;
}

static bool is_odd_call(struct walk *walk, const struct place *place, uint64_t pc) {
    if (!place->binary || !walk->is_after_call)
        return false;
    struct callee callee = call_site_callee(place->binary, place->bias, pc);
    return call_site_weigh(walk->code, walk->epoch, walk->registers.values[REGISTER_PC], &callee) <
           EVIDENCE_MAY_CALL;
}

static struct trail follow(void *value, uint64_t frame_pointer, bool checks_calls) {
    const struct search_context *context = value;
    struct walk walk = *context->walk;
    struct trail trail = {0};
    walk.registers.values[REGISTER_FRAME] = frame_pointer;
    walk.searches = MAX_SEARCHES;
    enum outcome outcome = apply(&walk, context->rule) ? OUTCOME_NEXT : OUTCOME_CUT;
    for (size_t depth = 0; outcome == OUTCOME_NEXT && depth < UNWIND_MAX_FRAMES; depth++) {
        uint64_t pc = walk.registers.values[REGISTER_PC] - walk.is_after_call;
        struct place place = locate(&walk);
        outcome = place.is_code ? step_out(&walk, &place) : OUTCOME_CUT;
        if (checks_calls && outcome == OUTCOME_NEXT)
            trail.odd_calls += is_odd_call(&walk, &place, pc);
    }
    trail.reaches_root = outcome != OUTCOME_CUT;
    trail.end = walk.registers.values[REGISTER_STACK];
    return trail;
}

/* The frames found so far, which grow from the end of an array towards its start. */
struct found_frames {
    frame_id *root;
    size_t to_skip;
};

static inline void add_frame(struct found_frames *found, frame_id frame) {
    if (found->to_skip)
        found->to_skip--;
    else
        *--found->root = frame;
}

/* The return address of a signal handler or a fiber follows no call. */
static bool follows_call(const struct walk *walk, const struct place *place) {
    enum rule_kind kind = walk->code->binaries->rules.items[place->site.rule].kind;
    return place->binary && walk->is_after_call && kind != RULE_SIGNAL && kind != RULE_TRAMPOLINE;
}

__attribute__((noinline)) static struct found_frames
add_tail_calls(struct code_map *code, uint32_t epoch, uint64_t return_address,
               struct binary *probes, struct found_frames found) {
    const frame_id *frames = tail_calls_before(code, epoch, return_address, probes);
    size_t count = 0;
    while (frames[count])
        count++;
    while (count)
        add_frame(&found, frames[--count]);
    return found;
}

struct unwind_result unwind_stack(struct code_map *code, const struct unwind_input *input) {
    struct walk walk = {code, input->memory, input->epoch, input->registers};
    walk.registers.values[REGISTER_PC] -= input->is_in_call;
    struct unwind_result result = {0};
    frame_id frames[UNWIND_MAX_FRAMES + 1], *end = frames + COUNT_OF(frames);
    struct found_frames found = {end, input->skipped};
    struct binary *probes = NULL; /* Set while the last frame was ours. */
    enum outcome outcome = OUTCOME_NEXT;
    for (size_t depth = 0; outcome == OUTCOME_NEXT && depth < UNWIND_MAX_FRAMES; depth++) {
        struct place place = locate(&walk);
        if (depth < TELLING_FRAMES && !result.wait)
            result.wait = place.site.wait;
        if (place.binary && place.binary->is_ours) {
            probes = place.binary;
        } else {
            if (probes && follows_call(&walk, &place) &&
                depth + TAIL_CALLS_MAX < UNWIND_MAX_FRAMES) {
                found = add_tail_calls(code, walk.epoch, walk.registers.values[REGISTER_PC], probes,
                                       found);
                depth = MAX(depth, (size_t)(end - found.root));
            }
            probes = NULL;
            add_frame(&found, place.site.frame);
        }
        outcome = step_out(&walk, &place);
    }
    result.is_whole = outcome == OUTCOME_WHOLE;
    if (!result.is_whole)
        *--found.root = named_frame(&walk, FRAME_NAME_CUT);
    result.stack =
        stacks_intern(&code->binaries->model->stacks, found.root, (size_t)(end - found.root));
    return result;
}
