#include "probes/signal_frames.h"

#include "probes/signal_stacks.h"

enum {
    /* Less than any signal frame, and more than placing one takes. */
    PLACING_BYTES = 1024,
    /* sigreturn installs the frame's uc_stack, unless that has a flag which the kernel refuses. */
    FLAG_NOT_TO_RESTORE = 0x100,
};

static _Atomic bool lends_stack;

void signal_frames_lend_stack(void) {
    lends_stack = true;
}

/* Returns the frame itself where the host's stack has no room for it. */
static uintptr_t destination(const struct thread_slot *slot, uintptr_t frame, uintptr_t pointer) {
    const stack_t *host = &slot->host_signal_stack;
    if (!host->ss_size)
        return lends_stack ? frame : cpu_frame_below(frame, pointer - RED_ZONE_BYTES);
    uintptr_t moved = cpu_frame_below(frame, signal_stack_holds(host, pointer)
                                                 ? pointer - RED_ZONE_BYTES
                                                 : (uintptr_t)host->ss_sp + host->ss_size);
    return signal_stack_holds(host, moved) ? moved : frame;
}

static bool find_interrupted(const struct delivery *delivery, struct delivery *earlier) {
    const ucontext_t *context = cpu_frame_context(delivery->frame);
    const struct delivery *written = delivery->interrupted;
    *earlier = *delivery;
    if (cpu_find_early_delivery(context, earlier))
        return true;
    if (!written || (uintptr_t)(written + 1) - cpu_stack_pointer(context) > PLACING_BYTES)
        return false;
    *earlier = *written;
    return true;
}

/* A second signal can come while the first one's frame is still on our stack, which the next sample
 * overwrites as soon as we leave it. So the second finishes the first one's move, and goes on as if
 * it had interrupted that handler. Only copies are changed, so a third can do all of it again. */
static uintptr_t place(const struct delivery *delivery) {
    const stack_t ours = threads_signal_stack(delivery->slot);
    uintptr_t frame = delivery->frame, pointer = cpu_stack_pointer(cpu_frame_context(frame));
    struct delivery earlier;
    bool is_nested = signal_stack_holds(&ours, pointer);
    if (!signal_stack_holds(&ours, frame) ||
        (is_nested &&
         (!find_interrupted(delivery, &earlier) || (pointer = place(&earlier)) == earlier.frame)))
        return frame;
    uintptr_t moved = destination(delivery->slot, frame, pointer);
    if (moved == frame)
        return frame;
    cpu_copy_frame(moved, frame);
    ucontext_t *context = cpu_frame_context(moved);
    context->uc_stack = signal_stacks_of_host(delivery->slot);
    context->uc_stack.ss_flags |= FLAG_NOT_TO_RESTORE;
    if (is_nested)
        cpu_enter_handler(context, &earlier, pointer);
    return moved;
}

uintptr_t signal_frames_place(const struct delivery *delivery) {
    delivery->slot->host_signals++;
    return place(delivery);
}
