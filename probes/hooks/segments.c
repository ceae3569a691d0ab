/* Hooks on the other ways to get pages from the kernel: System V segments, and the program break.
 */
#include "probes/hooks/mappings.h"
#include "probes/libc/real.h"

/* libc's own name for it, which has no hook. */
void *__sbrk(intptr_t increment);

/* Only shmctl tells the size, and a seccomp filter may forbid that. The collector looks it up. */
EXPORT void *shmat(int id, const void *address, int flags) {
    void *segment = REAL(shmat)(id, address, flags);
    if (segment != (void *)-1 && mappings_are_watched(__builtin_return_address(0)))
        mappings_report(segment, 0, EVENT_SEGMENT, __builtin_return_address(0));
    return segment;
}

EXPORT int shmdt(const void *address) {
    struct ring_draft draft = mappings_begin_unmapping(address, 0, EVENT_SEGMENT);
    int result = REAL(shmdt)(address);
    mappings_end_unmapping(draft, result == 0);
    return result;
}

static void note_break(char *old, char *new, const void *caller) {
    if (new > old && mappings_are_watched(caller))
        mappings_report(old, (size_t)(new - old), 0, caller);
    else if (new < old)
        mappings_end_unmapping(mappings_begin_unmapping(new, (size_t)(old - new), 0), true);
}

EXPORT void *sbrk(intptr_t increment) {
    /* An allocator may move the break while dlsym is still looking for the next sbrk. */
    if (!real.sbrk && self.in_own_call)
        return __sbrk(increment);
    char *old = REAL(sbrk)(increment);
    if (old != (void *)-1)
        note_break(old, old + increment, __builtin_return_address(0));
    return old;
}

EXPORT int brk(void *end) {
    char *old = __sbrk(0);
    int result = REAL(brk)(end);
    /* The kernel ignores an address below the heap, yet libc then reports success. */
    if (result == 0 && old != (void *)-1)
        note_break(old, __sbrk(0), __builtin_return_address(0));
    return result;
}
