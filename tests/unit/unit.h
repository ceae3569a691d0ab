/* Unit tests: `TEST(name) { ... }` defines one and adds it to the run. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The name belongs to core/base/error.h. */
#undef fail

#include "core/base/numbers.h"

void unit_register(const char *name, CMUnitTestFunction run);

#define TEST(name)                                                   \
    static void name(void **state);                                  \
    __attribute__((constructor)) static void register_##name(void) { \
        unit_register(#name, name);                                  \
    }                                                                \
    static void name(void **state)

/* For seeded property tests: a number from 0 up to, but not including, `limit`. */
static inline size_t random_below(uint64_t *seed, size_t limit) {
    return (size_t)(random_fraction(seed) * (double)limit);
}
