/* cpu.h on arm64. */
#pragma once

#include <stdint.h>

enum { REGISTER_FRAME = 29, REGISTER_LINK = 30, REGISTER_STACK = 31, REGISTER_PC = 32 };

/* x19 to x29. */
#define REGISTERS_PRESERVED UINT64_C(0x3ff80000)

#define PERF_REGISTER_MASK UINT64_C(0x1ffffffff)
enum { MAX_PUSHED_ARGUMENT_BYTES = 0 };
enum { CALL_MAX_BYTES = 64, STUB_MAX_BYTES = 24, INSTRUCTION_ALIGNMENT = 4 };
