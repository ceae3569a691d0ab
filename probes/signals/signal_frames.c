/* The kernel knows only our alternate stack, so it puts the frames of the host's SA_ONSTACK
 * handlers there. This moves each to where it would have been without us. It runs in signal
 * handlers, with no system call and no thread-local storage: the host's may be allowed neither. */
#include "probes/signals/go_runtime.h"
#include "probes/signals/signal_stacks.h"

/* Less than any signal frame, and more than placing one takes. */
enum { PLACING_BYTES = 1024 };

/* Go would have given a thread that runs goroutines an alternate stack, had it not found ours. */
static bool belongs_to_go(const struct delivery *delivery, uintptr_t pointer) {
    const struct thread_slot *slot = delivery->slot;
    return go_runtime_owns(host_handlers[delivery->entry]) ||
           (go_runtime_is_present() && !slot->host_signal_stack.ss_size &&
            (pointer < slot->stack_low || pointer >= slot->stack_high));
}

/* Returns the frame itself where it must stay, or the host's stack has no room for it. */
static uintptr_t destination(const struct delivery *delivery, uintptr_t pointer) {
    const stack_t *host = &delivery->slot->host_signal_stack;
    uintptr_t frame = delivery->frame;
    if (belongs_to_go(delivery, pointer) || !cpu_frame_is_movable(frame))
        return frame;
    if (!host->ss_size)
        return cpu_frame_below(frame, pointer - RED_ZONE_BYTES);
    uintptr_t moved = cpu_frame_below(frame, signal_stack_holds(host, pointer)
                                                 ? pointer - RED_ZONE_BYTES
                                                 : (uintptr_t)host->ss_sp + host->ss_size);
    return signal_stack_holds(host, moved) ? moved : frame;
}

static void show_host_stack(const struct thread_slot *slot, uintptr_t frame) {
    stack_t *shown = &cpu_frame_context(frame)->uc_stack;
    *shown = signal_stacks_of_host(slot);
    shown->ss_flags |= STACK_NOT_TO_RESTORE;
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
    const stack_t ours = thread_slot_signal_stack(delivery->slot);
    uintptr_t frame = delivery->frame, pointer = cpu_stack_pointer(cpu_frame_context(frame));
    struct delivery earlier;
    bool is_nested = signal_stack_holds(&ours, pointer);
    if (!signal_stack_holds(&ours, frame) ||
        (is_nested &&
         (!find_interrupted(delivery, &earlier) || (pointer = place(&earlier)) == earlier.frame)))
        return frame;
    uintptr_t moved = destination(delivery, pointer);
    if (moved == frame)
        return frame;
    cpu_copy_frame(moved, frame);
    show_host_stack(delivery->slot, moved);
    if (is_nested)
        cpu_enter_handler(cpu_frame_context(moved), &earlier, pointer);
    return moved;
}

uintptr_t signal_frames_place(const struct delivery *delivery) {
    delivery->slot->host_signals++;
    const stack_t ours = thread_slot_signal_stack(delivery->slot);
    if (signal_stack_holds(&ours, delivery->frame))
        return place(delivery);
    if (cpu_frame_is_movable(delivery->frame))
        show_host_stack(delivery->slot, delivery->frame);
    return delivery->frame;
}
