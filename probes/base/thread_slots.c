#include "probes/base/thread_slots.h"

enum {
    /* A guard page and the stack. Go's handlers run here too. Pages never touched cost nothing. */
    SLOT_OFFSET = MAX_PAGE_BYTES + SIGNAL_STACK_BYTES,
    SLOT_MAPPING_BYTES = (SLOT_OFFSET / MAX_PAGE_BYTES + 1) * MAX_PAGE_BYTES,
    /* A guard page costs two of the 65,530 mappings that a process may have. */
    MAX_GUARDED_SLOTS = 1024,
    FREE_LIST_TAG_SHIFT = 48,
};

_Static_assert(SLOT_OFFSET + sizeof(struct thread_slot) <= SLOT_MAPPING_BYTES,
               "no room for a slot");

struct thread_slot *_Atomic all_slots;
static _Atomic uint64_t free_slots; /* A stack; the top bits count changes, against ABA. */
static _Atomic uint64_t slot_count;
static _Atomic bool is_memory_locked;

static struct thread_slot *untagged(uint64_t tagged) {
    return (struct thread_slot *)(tagged & ((UINT64_C(1) << FREE_LIST_TAG_SHIFT) - 1));
}

static uint64_t retagged(uint64_t old, const struct thread_slot *slot) {
    return ((old >> FREE_LIST_TAG_SHIFT) + 1) << FREE_LIST_TAG_SHIFT | (uintptr_t)slot;
}

static struct thread_slot *map_slot(void) {
    char *mapping = kernel_map(NULL, SLOT_MAPPING_BYTES, PROT_NONE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1);
    size_t guard = slot_count++ < MAX_GUARDED_SLOTS ? MAX_PAGE_BYTES : 0;
    if (!mapping)
        return NULL;
    if (is_memory_locked)
        kernel(SYS_munlock, mapping, SLOT_MAPPING_BYTES);
    if (!guard)
        kernel(SYS_madvise, mapping, SLOT_MAPPING_BYTES, MADV_NOHUGEPAGE);
    if (kernel(SYS_mprotect, mapping + guard, SLOT_MAPPING_BYTES - guard, PROT_READ | PROT_WRITE) !=
        0) {
        kernel(SYS_munmap, mapping, SLOT_MAPPING_BYTES);
        return NULL;
    }
    struct thread_slot *slot = (struct thread_slot *)(mapping + SLOT_OFFSET);
    slot->timer = NO_TIMER;
    slot->next = all_slots;
    while (!atomic_compare_exchange_weak(&all_slots, &slot->next, slot))
        continue;
    return slot;
}

void thread_slots_unlock_memory(void) {
    is_memory_locked = true;
    for (struct thread_slot *slot = all_slots; slot; slot = slot->next)
        kernel(SYS_munlock, (char *)slot - SLOT_OFFSET, SLOT_MAPPING_BYTES);
}

struct thread_slot *thread_slot_take(void) {
    uint64_t top = free_slots;
    while (untagged(top) && !atomic_compare_exchange_weak(&free_slots, &top,
                                                          retagged(top, untagged(top)->next_free)))
        continue;
    return untagged(top) ? untagged(top) : map_slot();
}

void thread_slot_return(struct thread_slot *slot) {
    uint64_t top = free_slots;
    do
        slot->next_free = untagged(top);
    while (!atomic_compare_exchange_weak(&free_slots, &top, retagged(top, slot)));
}

void thread_slots_forked(void) {
    all_slots = self.slot;
    free_slots = 0;
    self.random = 0;
    self.tid = image.pid;
    if (self.slot) {
        self.slot->next = NULL;
        self.slot->tid = self.tid;
        self.slot->timer = NO_TIMER;
        self.slot->creation_id = 0;
    }
}
