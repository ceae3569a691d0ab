/* processor.h on x86-64. */
#pragma once

#include <stdint.h>

enum { RING_REGISTERS = 17, ADDRESS_BITS = 47, PAGE_BYTES = 4096, MAX_PAGE_BYTES = 4096 };

typedef uint32_t register_set;

#define HAS_LEGACY_CALLS 1
#define LEGACY_CALL(name) SYS_##name

static inline uint64_t cpu_strip_signature(uint64_t address) {
    return address;
}
