/* usage: entry_points KEPT FREED
 * Each function keeps and frees that many blocks of 1,024 bytes through one way to allocate. */
#include "steps.h"

#include <cstdint>
#include <malloc.h>
#include <new>
#ifdef JEMALLOC
#include <jemalloc/jemalloc.h>
#endif
#ifdef TCMALLOC
#include <gperftools/tcmalloc.h>
#endif

#ifndef __cpp_sized_deallocation
void operator delete(void *, size_t) noexcept;
void operator delete[](void *, size_t) noexcept;
void operator delete(void *, size_t, std::align_val_t) noexcept;
void operator delete[](void *, size_t, std::align_val_t) noexcept;
#endif

static const size_t SIZE = 1024;
static const std::align_val_t WIDE{64};

static void *by_posix_memalign() {
    void *block;
    return posix_memalign(&block, 64, SIZE) == 0 ? block : nullptr;
}

static void *text_copy() {
    static char text[SIZE];
    memset(text, 'x', SIZE - 1);
    return strdup(static_cast<char *>(used(text)));
}

/* A realloc that fails must leave the block counted. */
static void *after_failed_realloc() {
    void *volatile block = malloc(SIZE);
    CHECK(!realloc(block, PTRDIFF_MAX), "realloc gave half of the address space");
    return block;
}

// clang-format off
#define STANDARD_WAYS(X) \
    X(malloc, malloc(SIZE), free(block)) \
    X(calloc, calloc(4, SIZE / 4), free(block)) \
    X(realloc, realloc(used(nullptr), SIZE), used(realloc(block, 0))) \
    X(reallocarray, reallocarray(nullptr, 4, SIZE / 4), free(block)) \
    X(failed_realloc, after_failed_realloc(), free(block)) \
    X(strdup, text_copy(), free(block)) \
    X(posix_memalign, by_posix_memalign(), free(block)) \
    X(aligned_alloc, aligned_alloc(64, SIZE), free(block)) \
    X(memalign, memalign(64, SIZE), free(block)) \
    X(valloc, valloc(SIZE), free(block)) \
    X(new, operator new(SIZE), operator delete(block)) \
    X(new_sized, operator new(SIZE), operator delete(block, SIZE)) \
    X(new_array, operator new[](SIZE), operator delete[](block)) \
    X(new_array_sized, operator new[](SIZE), operator delete[](block, SIZE)) \
    X(new_nothrow, operator new(SIZE, std::nothrow), operator delete(block, std::nothrow)) \
    X(new_array_nothrow, operator new[](SIZE, std::nothrow), \
      operator delete[](block, std::nothrow)) \
    X(new_aligned, operator new(SIZE, WIDE), operator delete(block, WIDE)) \
    X(new_aligned_sized, operator new(SIZE, WIDE), operator delete(block, SIZE, WIDE)) \
    X(new_array_aligned, operator new[](SIZE, WIDE), operator delete[](block, WIDE)) \
    X(new_array_aligned_sized, operator new[](SIZE, WIDE), operator delete[](block, SIZE, WIDE)) \
    X(new_aligned_nothrow, operator new(SIZE, WIDE, std::nothrow), \
      operator delete(block, WIDE, std::nothrow)) \
    X(new_array_aligned_nothrow, operator new[](SIZE, WIDE, std::nothrow), \
      operator delete[](block, WIDE, std::nothrow))
#if defined JEMALLOC
#define OWN_WAYS(X) \
    X(mallocx, mallocx(SIZE, 0), dallocx(block, 0)) \
    X(sdallocx, malloc(SIZE), sdallocx(block, SIZE, 0))
#elif defined TCMALLOC
#define OWN_WAYS(X) \
    X(pvalloc, pvalloc(SIZE), free(block)) \
    X(tc_malloc, tc_malloc(SIZE), tc_free(block)) \
    X(tc_calloc, tc_calloc(4, SIZE / 4), tc_cfree(block)) \
    X(tc_realloc, tc_realloc(nullptr, SIZE), tc_free_sized(block, SIZE)) \
    X(tc_memalign, tc_memalign(64, SIZE), tc_free(block)) \
    X(tc_valloc, tc_valloc(SIZE), tc_free(block)) \
    X(tc_new, tc_new(SIZE), tc_delete(block)) \
    X(tc_newarray, tc_newarray(SIZE), tc_deletearray(block)) \
    X(tc_delete, operator new(SIZE), tc_delete_sized(block, SIZE))
#else
#define OWN_WAYS(X) X(pvalloc, pvalloc(SIZE), free(block))
#endif
// clang-format on

#define DEFINE(name, allocate, release)                            \
    extern "C" KEEP_NAME void with_##name(long kept, long freed) { \
        for (long i = 0; i < kept + freed; i++) {                  \
            void *block = used(allocate);                          \
            CHECK(block, #name " failed");                         \
            if (i >= kept)                                         \
                (release);                                         \
        }                                                          \
        printf("with_" #name " %zu\n", SIZE);                      \
    }
#define CALL(name, allocate, release) with_##name(kept, freed);

// NOLINTBEGIN(clang-analyzer-*): what is kept is leaked on purpose.
STANDARD_WAYS(DEFINE)
OWN_WAYS(DEFINE)

/* The block belongs to whoever sized it last. */
extern "C" KEEP_NAME void *first_size() {
    return used(malloc(100));
}

extern "C" KEEP_NAME void second_size(void *block) {
#ifdef JEMALLOC
    block = rallocx(block, 50000, 0);
    used(rallocx(block, 100000, 0));
#else
    block = realloc(block, 50000);
    used(realloc(used(block), 100000));
#endif
}

int main(int argc, char **argv) {
    long kept = (long)number_argument(argc, argv, 1, 0);
    long freed = (long)number_argument(argc, argv, 2, 0);
    puts("started");
    STANDARD_WAYS(CALL)
    OWN_WAYS(CALL)
    second_size(first_size());
}
// NOLINTEND(clang-analyzer-*)
