/* Hooks on the host's own anonymous mappings. Each is reported; the collector keeps the ranges. */
#include "probes/base/random.h"
#include "probes/hooks/allocator.h"
#include "probes/libc/real.h"
#include "probes/record/governor.h"
#include "probes/record/threads.h"
#include "probes/ring/capture.h"

#include <stdarg.h>

/* A storm may cost smaller mappings their stacks, but never one this large. */
enum { ALWAYS_TRACED_BYTES = 4 << 20 };

SPARSE static struct site_loads loads;
static struct governor governor = {&loads};
static _Atomic bool has_mappings, has_reservations;

static void report_mapping(void *address, size_t size, uint16_t flags, const void *caller) {
    struct event event = {EVENT_MAP, flags, (uintptr_t)address, size, (uintptr_t)caller};
    int64_t now = kernel_now();
    has_mappings = true;
    if (flags & EVENT_RESERVED)
        has_reservations = true;
    threads_ensure_known();
    struct governor_decision decision = governor_decide(&governor, now, __builtin_dwarf_cfa(), 0);
    if (size >= ALWAYS_TRACED_BYTES || !decision.thinning) {
        governor_charge(&governor, &decision, now, 1, capture_write(&event, NULL));
        return;
    }
    /* Without a stack, the event still names its caller. */
    ring_write(&event);
    /* Every mapping is written, but the governor converges only if charged at the thinned rate. */
    double weight = 1 << decision.thinning;
    if (random_uniform() * weight <= 1)
        governor_charge(&governor, &decision, now, weight, 0);
}

/* Reserved before the call, since another thread may get the same addresses right after it. */
static struct ring_draft begin_unmapping(void *address, size_t size, uint16_t flags) {
    if (!has_mappings)
        return (struct ring_draft){0};
    return ring_begin(&(struct event){EVENT_UNMAP, flags, (uintptr_t)address, size}, 0);
}

static void end_unmapping(struct ring_draft draft, bool happened) {
    if (draft.event && !happened)
        draft.event->type = EVENT_PADDING;
    ring_commit(draft);
    /* The collector then asks the kernel what is still mapped. */
    struct ring_header *ring = state_ring();
    if (!draft.event && happened && has_mappings && ring)
        ring->lost_frees++;
}

/* The allocator's own mappings are the heap, which has its own profile. */
static bool is_watched(const void *caller) {
    return state_probe_is_on(PROBE_MMAP) && !self.in_own_call && !malloc_owns_code(caller);
}

EXPORT void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
    const void *caller = __builtin_return_address(0);
    /* An allocator may map its first memory while dlsym is still looking for the next mmap. */
    if (!real.mmap && self.in_own_call) {
        long result = kernel(SYS_mmap, address, size, protection, flags, fd, offset);
        return result < 0 ? MAP_FAILED : (void *)result;
    }
    void *mapping = REAL(mmap)(address, size, protection, flags, fd, offset);
    if (mapping == MAP_FAILED)
        return mapping;
    if ((flags & MAP_ANONYMOUS) && is_watched(caller))
        report_mapping(mapping, size, protection == PROT_NONE ? EVENT_RESERVED : 0, caller);
    else if (flags & MAP_FIXED)
        end_unmapping(begin_unmapping(mapping, size, 0), true);
    return mapping;
}

EXPORT __typeof__(mmap64) mmap64 __THROW __attribute__((alias("mmap")));

EXPORT int munmap(void *address, size_t size) {
    struct ring_draft draft = begin_unmapping(address, size, 0);
    int result = REAL(munmap)(address, size);
    end_unmapping(draft, result == 0);
    return result;
}

EXPORT void *mremap(void *address, size_t old_size, size_t size, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *target = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    struct ring_draft draft =
        begin_unmapping(address, flags & MREMAP_DONTUNMAP ? 0 : old_size, EVENT_MOVED);
    void *mapping = REAL(mremap)(address, old_size, size, flags, target);
    end_unmapping(draft, mapping != MAP_FAILED);
    if (draft.event && mapping != MAP_FAILED && is_watched(__builtin_return_address(0)))
        report_mapping(mapping, size, EVENT_MOVED, __builtin_return_address(0));
    return mapping;
}

EXPORT int mprotect(void *address, size_t size, int protection) {
    int result = REAL(mprotect)(address, size, protection);
    if (result == 0 && has_reservations)
        ring_write(&(struct event){EVENT_PROTECT, protection == PROT_NONE ? EVENT_RESERVED : 0,
                                   (uintptr_t)address, size});
    return result;
}
