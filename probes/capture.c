#include "probes/capture.h"

#include "probes/thread_slots.h"

#include <sys/uio.h>

enum {
    /* 1,024 frames of 512 bytes. */
    MAX_BYTES = 512 * 1024,
    /* For a stack whose end we do not know, and for any while the ring is filling up. */
    SPARING_BYTES = 64 * 1024,
};

static _Atomic bool has_activity;

bool capture_take_activity(void) {
    return atomic_exchange(&has_activity, false);
}

/* The kernel stops at the first page that cannot be read, where a plain copy would fault. */
static size_t copy_with_care(void *to, uintptr_t from, size_t size) {
    struct iovec local = {to, size}, remote = {(void *)from, size};
    long copied =
        kernel(SYS_process_vm_readv, self.tid ? self.tid : image.pid, &local, 1, &remote, 1, 0);
    return copied > 0 ? (size_t)copied : 0;
}

static uint32_t current_epoch(void) {
    struct ring_header *ring = state_ring();
    uint32_t done = ring ? ring->unloads_done : 0;
    return ring && ring->unloads_begun == done ? done : EPOCH_UNSTABLE;
}

__attribute__((noinline)) size_t capture_write(const struct event *event,
                                               const ucontext_t *context) {
    const struct thread_slot *slot = self.slot;
    uintptr_t pointer = cpu_stack_pointer(context);
    bool is_own_stack = slot && pointer >= slot->stack_low && pointer < slot->stack_high;
    /* An interrupted function may keep saved registers below the stack pointer. */
    uintptr_t floor = is_own_stack ? slot->stack_low : pointer & ~(uintptr_t)(PAGE_BYTES - 1);
    uintptr_t start = !context                           ? pointer
                      : pointer - floor > RED_ZONE_BYTES ? pointer - RED_ZONE_BYTES
                                                         : floor;
    size_t size = is_own_stack ? slot->stack_high - start : SPARING_BYTES;
    if (size > SPARING_BYTES)
        size = ring_is_crowded() ? SPARING_BYTES : size > MAX_BYTES ? MAX_BYTES : size;

    struct ring_draft draft = ring_begin(event, sizeof(struct ring_stack) + size);
    if (!draft.event) {
        if (!ring_write(event))
            return 0;
        ring_count_loss();
        return sizeof(struct ring_event);
    }
    struct ring_stack *stack = (struct ring_stack *)(draft.event + 1);
    if (context)
        cpu_copy_context(stack, context);
    else
        cpu_save_registers(stack);
    if (is_own_stack && !slot->stack_needs_care)
        cpu_copy(stack->bytes, (const void *)start, size);
    else
        size = copy_with_care(stack->bytes, start, size);
    stack->start = start;
    stack->size = (uint32_t)size;
    draft.event->flags |= EVENT_HAS_STACK;
    if (!atomic_load_explicit(&has_activity, memory_order_relaxed))
        has_activity = true;
    draft.event->epoch = current_epoch();
    ring_commit(draft);
    return sizeof(struct ring_event) + sizeof *stack + size;
}
