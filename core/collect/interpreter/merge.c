#include "core/collect/interpreter/merge.h"

struct merger {
    struct process *process;
    const struct native_stack *native;
    size_t next; /* The first native frame that has not been taken. */
    bool has_unread, follows_unread;
    size_t depth;
    frame_id frames[2 * NATIVE_END + CHAIN_MAX_LINKS + 2];
};

bool merge_is_interpreters(const struct process *process, frame_id frame) {
    module_id module = process->session->model->frames.all.items[frame].module;
    return module && module == process->interpreter->found->binary->module;
}

bool merge_is_loop(const struct process *process, frame_id frame) {
    const struct interpreter *interpreter = process->interpreter->found;
    uint64_t address = process->session->model->frames.all.items[frame].address;
    return merge_is_interpreters(process, frame) &&
           address - interpreter->loop_start < interpreter->loop_size;
}

size_t merge_find_anchor(const struct process *process, const struct native_stack *native,
                         size_t first, uint64_t anchor) {
    for (size_t i = MAX(first, native->root + 1); i < NATIVE_END; i++)
        if (native->stack_pointers[i] <= anchor && anchor < native->stack_pointers[i - 1] &&
            merge_is_interpreters(process, native->frames[i]))
            return i;
    return NATIVE_END;
}

/* With the interpreter's frames folded away, several in a row would say no more than one. */
static void add_unread(struct merger *merger) {
    if (!merger->follows_unread)
        merger->frames[merger->depth++] = codes_unread_frame(merger->process);
    merger->has_unread = merger->follows_unread = true;
}

/* A call of the loop before `marked_limit` is marked as having frames that we lack. */
static void take_native(struct merger *merger, size_t limit, size_t marked_limit) {
    for (; merger->next < limit; merger->next++) {
        frame_id frame = merger->native->frames[merger->next];
        merger->frames[merger->depth++] = frame;
        merger->follows_unread &= merge_is_interpreters(merger->process, frame);
        if (merger->next < marked_limit && merge_is_loop(merger->process, frame))
            add_unread(merger);
    }
}

/* A link without a code object was torn, so the links that led to it cannot be trusted either. */
static void take_run(struct merger *merger, const struct chain_link *links, size_t count) {
    while (count--) {
        frame_id frame;
        enum code_naming naming = codes_name(merger->process, &links[count], &frame);
        if (naming == CODE_NAMED) {
            merger->frames[merger->depth++] = frame;
            merger->follows_unread = false;
        } else if (naming == CODE_UNKNOWN) {
            add_unread(merger);
        }
        if (!links[count].code)
            return;
    }
}

/* The position of the first link of the run that ends before `limit`. */
static size_t start_of_run(const struct chain *chain, size_t limit) {
    while (limit && chain->links[limit - 1].kind == LINK_FRAME)
        limit--;
    return limit;
}

static size_t innermost_loop(const struct merger *merger, size_t limit) {
    while (limit > merger->native->root &&
           !merge_is_loop(merger->process, merger->native->frames[limit - 1]))
        limit--;
    return limit > merger->native->root ? limit - 1 : limit;
}

/* The outermost frames that we have get the mark of a cut, and what lies outside them is left out.
 * Returns how many links are left. */
static size_t take_cut_run(struct merger *merger, const struct merge_input *input) {
    struct model *model = merger->process->session->model;
    const struct chain *chain = &input->chain;
    size_t start = start_of_run(chain, chain->count);
    size_t inner = start ? merge_find_anchor(merger->process, merger->native, 0,
                                             chain->links[start - 1].address)
                         : NATIVE_END;
    merger->next = innermost_loop(merger, inner) + 1;
    merger->frames[merger->depth++] =
        frames_named(&model->frames, names_intern(&model->names, FRAME_NAME_CUT));
    take_run(merger, chain->links + start, chain->count - start);
    return start;
}

struct unwind_result merge_stack(struct process *process, const struct merge_input *input) {
    const struct native_stack *native = input->native;
    const struct chain *chain = &input->chain;
    struct merger merger;
    memset(&merger, 0, offsetof(struct merger, frames));
    merger.process = process;
    merger.native = native;
    merger.next = native->root;
    size_t left = chain->count;
    if (chain->status == CHAIN_CUT)
        left = take_cut_run(&merger, input);
    else if (!native->is_whole)
        take_native(&merger, native->root + 1, 0);
    bool is_late = input->native_limit < NATIVE_END;
    while (left) {
        size_t end = left - 1;
        uint64_t anchor = chain->links[end].address;
        size_t frame = merge_find_anchor(process, native, merger.next, anchor);
        bool is_outside = frame == NATIVE_END && merge_is_beyond_cut(native, anchor);
        left = start_of_run(chain, end);
        if (frame < input->native_limit || (is_late && !is_outside))
            take_native(&merger, MIN(frame + 1, input->native_limit), 0);
        /* Else the run is just beginning or ending, or is on a stack that is not in use. */
        if (frame < NATIVE_END || is_outside || is_late)
            take_run(&merger, chain->links + left, end - left);
        else if (left)
            add_unread(&merger);
    }
    /* The innermost call of the loop has no run for a moment, as it begins and as it ends. */
    take_native(&merger, input->native_limit,
                chain->count ? innermost_loop(&merger, input->native_limit) : NATIVE_END);
    return (struct unwind_result){
        stacks_intern(&process->session->model->stacks, merger.frames, merger.depth),
        native->is_whole && chain->status != CHAIN_CUT, native->wait, merger.has_unread};
}
