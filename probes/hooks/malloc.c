/* Hooks on the C allocator. Each forwards to the next one, be it libc's, jemalloc or tcmalloc. */
#include "probes/hooks/allocator.h"
#include "probes/hooks/deep_binding.h"
#include "probes/libc/real.h"
#include "probes/record/heap.h"
#include "probes/record/lock_lives.h"
#include "probes/signals/sample_handler.h"

/* dlsym may allocate while it is finding the allocator. Such blocks come from here, for good. */
SPARSE static _Alignas(16) char early_arena[4096];
static _Atomic size_t early_used;

static struct code_range allocator_code;

static bool is_early(const void *block) {
    return (uintptr_t)block - (uintptr_t)early_arena < sizeof early_arena;
}

static void *allocate_early(size_t size) {
    size_t rounded = size < sizeof early_arena ? (size + 16) & ~(size_t)15 : sizeof early_arena + 1;
    size_t offset = atomic_fetch_add(&early_used, rounded);
    if (offset + rounded > sizeof early_arena)
        return NULL;
    return early_arena + offset;
}

static void free_slowly(void *block);

/* Never NULL, which spares the fast path a test. */
static void (*forward_free)(void *block) = free_slowly;

static void free_unless_early(void *block) {
    if (!is_early(block))
        real.free(block);
}

void malloc_prepare(void) {
    forward_free = early_used ? free_unless_early : real.free;
    allocator_code = code_range_of(real.malloc);
}

bool malloc_owns_code(const void *address) {
    return code_range_holds(allocator_code, address);
}

/* A thread's countdown is zero until it has been through a slow path, which looks the allocator up.
 * So a fast path never finds `real` unset. */
__attribute__((noinline)) static void *malloc_slowly(size_t size) {
    if (!real.malloc && self.in_own_call)
        return allocate_early(size);
    return heap_sampled(REAL(malloc)(size), size);
}

EXPORT void *malloc(size_t size) {
    return heap_skips(size) ? real.malloc(size) : malloc_slowly(size);
}

/* C23's. The size is only a hint to the allocator. */
EXPORT void free_sized(void *block, size_t size) {
    free(block);
}

EXPORT void free_aligned_sized(void *block, size_t alignment, size_t size) {
    free(block);
}

static bool malloc_is_hooked(void) {
    /* Where the program takes malloc's address, that is a PLT stub, so only a trial call tells. */
    void *(*volatile first_malloc)(size_t) = malloc;
    if (code_range_holds(code_range_of(malloc_slowly), first_malloc))
        return true;
    bool was_in_own_call = self.in_own_call;
    self.in_own_call = true;
    self.heap_countdown = 2;
    void *block = first_malloc(1);
    bool is_hooked = self.heap_countdown != 2;
    free(block);
    heap_restart_countdown();
    self.in_own_call = was_in_own_call;
    return is_hooked;
}

__attribute__((noinline)) static void free_slowly(void *block) {
    if (is_early(block) || !block)
        return;
    lock_lives_end_in_block(block);
    heap_freeing(block);
    REAL(free)(block);
}

/* Aligned, so that it lies in one cache line. */
__attribute__((aligned(64))) EXPORT void free(void *block) {
    if (heap_may_track(block))
        free_slowly(block);
    else
        forward_free(block);
}

EXPORT void *calloc(size_t count, size_t size) {
    size_t total;
    /* calloc is the only hook that runs when glibc creates a thread for itself, as for aio_read. */
    sample_handler_reclaim();
    deep_binding_watch_loader();
    if (__builtin_mul_overflow(count, size, &total))
        total = SIZE_MAX;
    if (heap_skips(total))
        return real.calloc(count, size);
    if (!real.calloc && self.in_own_call)
        return allocate_early(total);
    return heap_sampled(REAL(calloc)(count, size), total);
}

__attribute__((noinline)) static void *realloc_slowly(void *block, size_t size) {
    if (is_early(block)) {
        size_t available = (size_t)(early_arena + sizeof early_arena - (char *)block);
        void *moved = malloc_slowly(size);
        return moved ? memmove(moved, block, size < available ? size : available) : NULL;
    }
    struct heap_release release = heap_begin_release(block);
    void *moved = REAL(realloc)(block, size);
    heap_end_release(release, block, moved || size == 0);
    return heap_skips(size) ? moved : heap_sampled(moved, size);
}

EXPORT void *realloc(void *block, size_t size) {
    bool is_plain = !is_early(block) && !heap_may_track(block) && heap_skips(size);
    return is_plain ? real.realloc(block, size) : realloc_slowly(block, size);
}

EXPORT void *reallocarray(void *block, size_t count, size_t size) {
    size_t total;
    if (!__builtin_mul_overflow(count, size, &total))
        return realloc(block, total);
    errno = ENOMEM;
    return NULL;
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size) {
    if (heap_skips(size))
        return real.posix_memalign(block, alignment, size);
    int result = REAL(posix_memalign)(block, alignment, size);
    heap_sampled(result == 0 ? *block : NULL, size);
    return result;
}

#define ALIGNED_HOOK(name, arguments, ...)                                                        \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses): the star is part of a type. */                 \
    EXPORT void *name(__VA_ARGS__) {                                                              \
        return heap_skips(size) ? real.name arguments : heap_sampled(REAL(name) arguments, size); \
    }

ALIGNED_HOOK(aligned_alloc, (alignment, size), size_t alignment, size_t size)
ALIGNED_HOOK(memalign, (alignment, size), size_t alignment, size_t size)
ALIGNED_HOOK(valloc, (size), size_t size)
ALIGNED_HOOK(pvalloc, (size), size_t size)

uint32_t malloc_prepare_sampling(void) {
    cxx_new_calibrate();
    if (!malloc_is_hooked())
        return FAILURE_OWN_ALLOCATOR;
    /* libc's would misread the blocks of an allocator that has none of its own. */
    if (malloc_owns_code(REAL(malloc_usable_size)))
        lock_lives_block_size = real.malloc_usable_size;
    return allocator_extras_install() ? 0 : FAILURE_UNSEEN_ALLOCATIONS;
}
