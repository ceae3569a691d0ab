/* What the gallery's programs for memory, descriptors and threads share. */
#ifndef TESTS_GALLERY_GROWTH_H
#define TESTS_GALLERY_GROWTH_H

#include "gallery.h"

#include <sys/resource.h>

enum { KIB = 1 << 10, MIB = 1 << 20, PAGE = 4096 };

/* A macro, so that the faults and allocations are the caller's own. */
#define TOUCH(memory, size)                                 \
    for (size_t at_ = 0; at_ < (size_t)(size); at_ += PAGE) \
    ((volatile char *)(memory))[at_] = 1

#define NEW_BLOCK(size)                 \
    ({                                  \
        size_t size_ = (size);          \
        void *block_ = malloc(size_);   \
        CHECK(block_, "out of memory"); \
        TOUCH(block_, size_);           \
        block_;                         \
    })

static inline unsigned random_below(unsigned bound) {
    static __thread unsigned long long state;
    state =
        (state ?: (unsigned long long)gettid()) * 6364136223846793005ULL + 1442695040888963407ULL;
    return (unsigned)(state >> 33) % bound;
}

static inline void set_limit(int resource, rlim_t most) {
    struct rlimit limit = {most, most};
    CHECK(setrlimit(resource, &limit) == 0, "setrlimit: %m");
}

static inline __attribute__((noreturn)) void rest_forever(void) {
    for (;;)
        pause();
}

#endif
