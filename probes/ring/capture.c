#include "probes/ring/capture.h"

#include "probes/base/thread_slots.h"
#include "probes/ring/chains.h"

#include <sys/prctl.h>

enum {
    /* 1,024 frames of 512 bytes. */
    MAX_BYTES = 512 * 1024,
    /* For a stack whose end we do not know, and for any while the ring is filling up. */
    REDUCED_BYTES = 64 * 1024,
};

static _Atomic bool has_activity;

bool capture_take_activity(void) {
    return atomic_exchange(&has_activity, false);
}

/* For where seccomp refuses process_vm_readv. rt_sigprocmask reads the set before it checks `how`,
 * so it fails with EFAULT on an unreadable word, and else with EINVAL. */
static bool is_readable(uintptr_t address) {
    return kernel(SYS_rt_sigprocmask, -1, address & ~(uintptr_t)7, NULL, sizeof(uint64_t)) ==
           -EINVAL;
}

static size_t copy_readable_pages(uint8_t *to, uintptr_t from, size_t size) {
    size_t done = 0;
    for (size_t piece; done < size && is_readable(from + done); done += piece) {
        piece = MIN_PAGE_BYTES - (from + done) % MIN_PAGE_BYTES;
        piece = piece < size - done ? piece : size - done;
        cpu_copy(to + done, (const void *)(from + done), piece);
    }
    return done;
}

/* Any thread can put a guard page anywhere, in ways that no hook sees. The kernel stops at the
 * first page that cannot be read, where a plain copy would fault. */
static size_t copy_stack(uint8_t *to, uintptr_t from, size_t size) {
    long copied = state_read_memory(to, (const void *)from, size);
    return copied >= 0         ? (size_t)copied
           : copied == -EFAULT ? 0
                               : copy_readable_pages(to, from, size);
}

static uint32_t current_epoch(void) {
    struct ring_header *ring = state_ring();
    uint32_t done = ring ? ring->unloads_done : 0;
    return ring && ring->unloads_begun == done ? done : EPOCH_UNSTABLE;
}

/* Begins a record with room for the stack, and puts the thread's interpreted frames into it. */
static struct ring_draft begin_with_chain(const struct event *event, size_t stack_bytes,
                                          size_t *link_bytes) {
    struct chain_copier *copier = chains_copy();
    struct chain_header chain = copier ? copier->chain : (struct chain_header){0};
    *link_bytes = chain.count * sizeof(struct chain_link);
    struct ring_draft draft =
        ring_begin(event, sizeof(struct ring_stack) + *link_bytes + stack_bytes);
    struct ring_stack *stack = draft.event ? (struct ring_stack *)(draft.event + 1) : NULL;
    if (stack)
        stack->chain = chain;
    if (stack && copier)
        cpu_copy(stack->bytes, copier->links, *link_bytes);
    if (copier)
        chains_release(copier);
    return draft;
}

__attribute__((noinline)) size_t capture_write(const struct event *event,
                                               const ucontext_t *context) {
    const struct thread_slot *slot = self.slot;
    uintptr_t pointer = cpu_stack_pointer(context);
    bool is_own_stack = slot && pointer >= slot->stack_low && pointer < slot->stack_high;
    /* An interrupted function may keep saved registers below the stack pointer. */
    uintptr_t start = context ? pointer - RED_ZONE_BYTES : pointer;
    size_t size = is_own_stack ? slot->stack_high - start : REDUCED_BYTES;
    if (size > REDUCED_BYTES)
        size = ring_pressure() ? REDUCED_BYTES : size > MAX_BYTES ? MAX_BYTES : size;

    size_t link_bytes;
    struct ring_draft draft = begin_with_chain(event, size, &link_bytes);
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
    /* Without a context, `start` is in the page that this code runs on, which cannot fault. */
    size_t copied = size;
    uint8_t *bytes = stack->bytes + link_bytes;
    if (!context && start % MIN_PAGE_BYTES + size <= MIN_PAGE_BYTES)
        cpu_copy(bytes, (const void *)start, size);
    else
        copied = copy_stack(bytes, start, size);
    /* At the very end of a stack there is no red zone to read. */
    if (!copied && start != pointer) {
        copied = copy_stack(bytes, pointer, size - RED_ZONE_BYTES);
        start = pointer;
    }
    size = copied;
    stack->thread_name[0] = '\0';
    kernel(SYS_prctl, PR_GET_NAME, stack->thread_name);
    stack->start = start;
    stack->size = (uint32_t)size;
    draft.event->flags |= EVENT_HAS_STACK;
    if (!atomic_load_explicit(&has_activity, memory_order_relaxed))
        has_activity = true;
    draft.event->epoch = current_epoch();
    ring_commit(draft);
    return sizeof(struct ring_event) + sizeof *stack + link_bytes + size;
}
