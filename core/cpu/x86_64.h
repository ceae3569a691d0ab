/* cpu.h on x86-64. */
#pragma once

enum { REGISTER_FRAME = 6, REGISTER_STACK = 7, REGISTER_PC = 16, REGISTER_LINK = REGISTER_PC };

/* rbx, rbp and r12 to r15. */
enum { REGISTERS_PRESERVED = 0xf048 };

enum { PERF_REGISTER_MASK = 0xff01ff };
enum { CALL_MAX_BYTES = 8, STUB_MAX_BYTES = 16, INSTRUCTION_ALIGNMENT = 1 };
