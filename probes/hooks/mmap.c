/* Hooks on mmap and its kin. */
#include "probes/base/random.h"
#include "probes/hooks/allocator.h"
#include "probes/hooks/mappings.h"
#include "probes/libc/real.h"
#include "probes/record/governor.h"
#include "probes/record/threads.h"
#include "probes/ring/capture.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

/* A storm may cost smaller mappings their stacks, but never one this large. */
enum { ALWAYS_TRACED_BYTES = 4 << 20 };

SPARSE static struct site_loads loads;
/* An interpreter's small objects show only here, in arenas that each cost it far more than we do.
 */
static struct governor governor = {&loads, GOVERNOR_CHAIN_DIVISOR / 4};
static _Atomic bool has_mappings, has_reservations;

void mappings_report(void *address, size_t size, uint16_t flags, const void *caller) {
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

struct ring_draft mappings_begin_unmapping(const void *address, size_t size, uint16_t flags) {
    if (!has_mappings)
        return (struct ring_draft){0};
    return ring_begin(&(struct event){EVENT_UNMAP, flags, (uintptr_t)address, size}, 0);
}

void mappings_end_unmapping(struct ring_draft draft, bool happened) {
    if (draft.event && !happened)
        draft.event->type = EVENT_PADDING;
    ring_commit(draft);
    /* The collector then asks the kernel what is still mapped. */
    struct ring_header *ring = state_ring();
    if (!draft.event && happened && has_mappings && ring)
        ring->lost_frees++;
}

bool mappings_are_watched(const void *caller) {
    return state_probe_is_on(PROBE_MMAP) && !self.in_own_call && !malloc_owns_code(caller);
}

/* Whether the pages are memory and nothing else: those of /dev/zero, or shared ones of a memfd or a
 * file on tmpfs or hugetlbfs, which are the only files that have seals. */
__attribute__((noinline)) static bool is_memory(int fd, int flags) {
    struct stat file = {0};
    if ((flags & MAP_SHARED) && kernel(SYS_fcntl, fd, F_GET_SEALS) >= 0)
        return true;
    return kernel(SYS_newfstatat, fd, "", &file, AT_EMPTY_PATH) == 0 && S_ISCHR(file.st_mode) &&
           file.st_rdev == makedev(1, 5);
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
    if (mappings_are_watched(caller) && ((flags & MAP_ANONYMOUS) || is_memory(fd, flags)))
        mappings_report(mapping, size, protection == PROT_NONE ? EVENT_RESERVED : 0, caller);
    else if (flags & MAP_FIXED)
        mappings_end_unmapping(mappings_begin_unmapping(mapping, size, 0), true);
    return mapping;
}

EXPORT __typeof__(mmap64) mmap64 __THROW __attribute__((alias("mmap")));

EXPORT int munmap(void *address, size_t size) {
    struct ring_draft draft = mappings_begin_unmapping(address, size, 0);
    int result = REAL(munmap)(address, size);
    mappings_end_unmapping(draft, result == 0);
    return result;
}

EXPORT void *mremap(void *address, size_t old_size, size_t size, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *target = flags & (MREMAP_FIXED | REMAP_KEEPS_SOURCE) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    struct ring_draft draft =
        mappings_begin_unmapping(address, flags & REMAP_KEEPS_SOURCE ? 0 : old_size, EVENT_MOVED);
    void *mapping = REAL(mremap)(address, old_size, size, flags, target);
    mappings_end_unmapping(draft, mapping != MAP_FAILED);
    if (draft.event && mapping != MAP_FAILED && mappings_are_watched(__builtin_return_address(0)))
        mappings_report(mapping, size, EVENT_MOVED, __builtin_return_address(0));
    return mapping;
}

EXPORT int mprotect(void *address, size_t size, int protection) {
    int result = REAL(mprotect)(address, size, protection);
    if (result == 0 && has_reservations)
        ring_write(&(struct event){EVENT_PROTECT, protection == PROT_NONE ? EVENT_RESERVED : 0,
                                   (uintptr_t)address, size});
    return result;
}
