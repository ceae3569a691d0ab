#include "core/unwind/unwinder.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/unwind/call_sites.h"
#include "core/unwind/frame_search.h"
#include "core/unwind/mapped_code.h"
#include "core/unwind/tail_calls.h"

enum {
    WAIT_FRAMES = 4,  /* How many of the innermost frames can say what a wait is for. */
    MAX_SEARCHES = 8, /* For a frame pointer, in one stack. */
};

static frame_id named_frame(struct model *model, const char *name) {
    return frames_named(&model->frames, names_intern(&model->names, name));
}

static frame_id frame_without_binary(struct code_map *code, const struct mapping *mapping,
                                     uint64_t address) {
    struct model *model = code->binaries->model;
    if (!mapping)
        return named_frame(model, FRAME_NAME_UNKNOWN);
    if (!mapping->path || text_starts_with(mapping->path, "/memfd:"))
        return jit_names_frame(&code->jit, model, code->root, code->own_pid, address);
    struct buffer name = {0};
    buffer_format(&name, "[%s]", text_basename(mapping->path));
    frame_id frame = named_frame(model, name.items);
    array_free(&name);
    return frame;
}

static inline void add_frame(struct native_stack *stack, size_t *to_skip, frame_id frame,
                             uint64_t sp) {
    if (*to_skip) {
        --*to_skip;
        return;
    }
    stack->frames[--stack->root] = frame;
    stack->stack_pointers[stack->root] = sp;
}

static void keep_only_outermost(struct native_stack *stack) {
    size_t outermost = stack->root;
    stack->root = COUNT_OF(stack->frames);
    if (outermost < stack->root)
        add_frame(stack, &(size_t){0}, stack->frames[outermost], stack->stack_pointers[outermost]);
}

/* The return address of a signal handler or a fiber follows no call. */
static bool follows_call(const struct walk *walk, enum rule_kind kind) {
    return walk->is_after_call && kind != RULE_SIGNAL && kind != RULE_TRAMPOLINE;
}

__attribute__((noinline)) static enum walk_status
search_for_link(struct walk *walk, const struct rule *rule, enum link_certainty *certainty) {
    uint64_t room[CALL_SITES_MAX];
    struct link_candidates candidates =
        call_sites_of(walk->context, walk_address(walk), &walk->registers, room);
    return link_search_step(walk, rule, &candidates, certainty);
}

/* Leaves out of what is known of an address all that the other candidates may not share. */
static union address_info blurred(struct binaries *binaries, struct binary *binary,
                                  uint64_t address, enum link_certainty certainty) {
    union address_info info = binary_address_info(binaries, binary, address);
    uint64_t start;
    binary_function(binary, address, &start);
    if (certainty == KNOWS_ONLY_FRAME)
        info.wait = STATE_UNKNOWN;
    if (!binary->is_probes)
        info.frame =
            (certainty == KNOWS_FUNCTION ? binary_function_frame(binaries, binary, start)
                                         : named_frame(binaries->model, FRAME_NAME_UNKNOWN)) &
            0xffffff;
    return info;
}

void unwind_frames(struct code_map *code, const struct unwind_input *input,
                   struct native_stack *stack) {
    struct binaries *binaries = code->binaries;
    struct mapped_code context = {code, input->epoch};
    struct walk walk = {&mapped_code_callbacks, &context, input->memory, input->registers};
    walk.registers.values[REGISTER_PC] -= input->is_in_call;
    stack->root = COUNT_OF(stack->frames);
    stack->wait = STATE_UNKNOWN;
    size_t to_skip = input->skipped, searches = 0;
    struct binary *probes = NULL;     /* Set while the last frame was in the probes. */
    const struct binary *libc = NULL; /* Set while all frames so far were its helpers. */
    enum walk_status status = WALK_NEXT;
    enum link_certainty certainty = KNOWS_CALL;
    for (size_t depth = 0; status == WALK_NEXT && depth < UNWIND_MAX_FRAMES; depth++) {
        uint64_t address = walk_address(&walk);
        const struct mapping *mapping = code_map_find(code, address, input->epoch);
        struct binary *binary = mapping ? mapping->binary : NULL;
        union address_info info =
            binary
                ? binary_address_info(binaries, binary, address - mapping->bias)
                : (union address_info){{frame_without_binary(code, mapping, address) & 0xffffff}};
        if (HAS_LINK_REGISTER && certainty != KNOWS_CALL && binary)
            info = blurred(binaries, binary, address - mapping->bias, certainty);
        certainty = KNOWS_CALL;
        if (!depth)
            stack->may_be_in_glibc = !binary || info.has_unwind_data;
        if (depth < WAIT_FRAMES && !stack->wait)
            stack->wait = info.wait;
        /* glibc blocks in helpers that all its calls share, and they only hide the call. One that
         * the program seems to call was jumped to, and is all that is left of it. */
        if (libc && binary == libc && !info.is_libc_helper)
            stack->root = COUNT_OF(stack->frames);
        else if (libc && binary && binary != libc)
            keep_only_outermost(stack);
        bool may_hide = depth ? binary == libc : input->is_in_call && !input->skipped;
        libc = may_hide && info.is_libc_helper ? binary : NULL;
        if (probes && binary && !binary->is_probes && depth + TAIL_CALLS_MAX < UNWIND_MAX_FRAMES &&
            follows_call(&walk, binaries->rules.items[info.rule].kind)) {
            const frame_id *frames;
            for (size_t i = tail_calls_before(code, input->epoch, address + 1, probes, &frames);
                 i--;)
                add_frame(stack, &to_skip, frames[i], walk_sp(&walk));
            depth = MAX(depth, COUNT_OF(stack->frames) - stack->root);
        }
        probes = binary && binary->is_probes ? binary : NULL;
        if (!probes)
            add_frame(stack, &to_skip, info.frame, walk_sp(&walk));
        const struct rule *rule = &binaries->rules.items[info.rule];
        status = walk_step(&walk, rule);
        if (status == WALK_NEEDS_FRAME_POINTER && searches++ < MAX_SEARCHES)
            status = frame_search_step(&walk, rule);
        if (HAS_LINK_REGISTER && status == WALK_NEEDS_LINK)
            status = search_for_link(&walk, &binaries->rules.items[info.rule], &certainty);
    }
    stack->is_whole = status == WALK_ROOT;
    if (!stack->is_whole)
        add_frame(stack, &(size_t){0}, named_frame(binaries->model, FRAME_NAME_CUT),
                  walk_sp(&walk));
}

struct unwind_result unwind_intern(struct model *model, const struct native_stack *stack) {
    stack_id id = stacks_intern(&model->stacks, stack->frames + stack->root,
                                COUNT_OF(stack->frames) - stack->root);
    return (struct unwind_result){id, stack->is_whole, stack->wait, stack->may_be_in_glibc};
}

struct unwind_result unwind_stack(struct code_map *code, const struct unwind_input *input) {
    struct native_stack native;
    unwind_frames(code, input, &native);
    return unwind_intern(code->binaries->model, &native);
}
