/* Three threads use every allocator entry point and free each other's blocks.
 * Alignment, zeroing, contents, usable size and the error returns must all be right. */
#include "../host.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>

enum { SLOTS = 256 };

static _Atomic(unsigned char *) slots[SLOTS];
static volatile size_t too_big = SIZE_MAX - 8192;

static unsigned char *allocate(int kind, size_t size, size_t *align) {
    void *p = NULL;
    switch (kind) {
    case 0:
        *align = 16;
        return malloc(size);
    case 1:
        *align = 16;
        return calloc(size, 1);
    case 2:
        *align = 16;
        return realloc(NULL, size);
    case 3:
        *align = 16;
        return reallocarray(NULL, size, 1);
    case 4:
        return posix_memalign(&p, *align, size) == 0 ? p : NULL;
    case 5:
        return aligned_alloc(*align, (size + *align - 1) / *align * *align);
    case 6:
        return memalign(*align, size);
    case 7:
        *align = 4096;
        return valloc(size);
    default:
        *align = 4096;
        return pvalloc(size);
    }
}

static void check_failures(void) {
    void *volatile p;
    void *out;
    errno = 0;
    CHECK(!(p = malloc(too_big)) && errno == ENOMEM, "huge malloc: %m");
    errno = 0;
    CHECK(!(p = calloc(too_big, 4)) && errno == ENOMEM, "overflowing calloc: %m");
    CHECK(posix_memalign(&out, 24, 64) == EINVAL, "posix_memalign took a bad alignment");
    p = strdup("kept");
    errno = 0;
    CHECK(!realloc(p, too_big) && errno == ENOMEM,
          "huge realloc did not fail with ENOMEM (errno %d)", errno);
    CHECK(strcmp(p, "kept") == 0, "a failed realloc damaged the block");
    free(p);
}

static void *storm(void *arg) {
    unsigned seed = (uintptr_t)arg;
    double end = now() + 1.2;
    for (unsigned i = 0; now() < end; i++) {
        int kind = i % 9;
        size_t size = 16 + rand_r(&seed) % (i % 101 ? 2000 : 400000);
        size_t align = (size_t)16 << rand_r(&seed) % 9;
        unsigned char *volatile p = allocate(kind, size, &align);
        CHECK(p && (uintptr_t)p % align == 0, "entry point %d gave %p for alignment %zu", kind,
              (void *)p, align);
        for (size_t j = 0; kind == 1 && j < size; j++)
            CHECK(p[j] == 0, "calloc memory is not zero");
        size_t usable = malloc_usable_size(p);
        CHECK(usable >= size, "entry point %d: usable size %zu < %zu", kind, usable, size);
        memset(p, 0x5a, usable);
        if (i % 4 == 0) {
            p = realloc(p, size * 2);
            CHECK(p && p[0] == 0x5a && p[size - 1] == 0x5a, "realloc lost the contents");
        }
        unsigned char *old = atomic_exchange(&slots[rand_r(&seed) % SLOTS], p);
        CHECK(!old || (old[0] == 0x5a && old[15] == 0x5a), "a live block was overwritten");
        free(old);
    }
    for (int i = 0; i < 100; i++)
        check_failures();
    return NULL;
}

int main(void) {
    pthread_t a = start(storm, (void *)1), b = start(storm, (void *)2);
    storm((void *)3);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    for (int i = 0; i < SLOTS; i++)
        free(slots[i]);
    puts("ok");
    return 0;
}
