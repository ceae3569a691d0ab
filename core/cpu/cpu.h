/* All that the collector knows of the processor. Registers go by their DWARF numbers. Besides the
 * functions below and in rule.h, the processor's own files define:
 *
 * REGISTER_FRAME, _STACK, _PC  The frame pointer, the stack pointer and the program counter.
 * REGISTER_LINK                Where a call leaves its return address; REGISTER_PC if on the stack.
 * REGISTERS_PRESERVED          The callee-saved ones.
 * PERF_REGISTER_MASK           The registers to ask perf events for.
 * MAX_PUSHED_ARGUMENT_BYTES    How far a call's arguments may extend a frame of fixed size.
 * CALL_MAX_BYTES, STUB_MAX_BYTES, INSTRUCTION_ALIGNMENT */
#pragma once

#include "probes/protocol/processor.h"

#include <stdbool.h>
#include <stddef.h>

#if defined __x86_64__
#include "core/cpu/x86_64.h"
#elif defined __aarch64__
#include "core/cpu/arm64.h"
#endif

enum { REGISTER_COUNT = RING_REGISTERS, HAS_LINK_REGISTER = REGISTER_LINK != REGISTER_PC };
enum { PROLOGUE_MAX_BYTES = 96, MAX_FRAME_GUESSES = 8 };

#define REGISTER_BIT(number) ((register_set)1 << (number))

struct registers {
    uint64_t values[REGISTER_COUNT];
    register_set known;
};

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value) {
    registers->values[number] = value;
    registers->known |= REGISTER_BIT(number);
}

/* A slot is an entry of the GOT. */
enum call_kind { CALL_NONE, CALL_DIRECT, CALL_THROUGH_SLOT, CALL_INDIRECT };

/* What kind of call ends at `address`, given the CALL_MAX_BYTES before it. `target` is set to the
 * function or the slot, where the call has one. */
enum call_kind cpu_call_before(const uint8_t *code, uint64_t address, uint64_t *target);
/* The same for a jump that begins at `address`, of which `size` bytes can be read. */
enum call_kind cpu_jump_at(const uint8_t *code, size_t size, uint64_t address, uint64_t *target);
/* Whether the instruction that ends at `address` completes a pointer to `target`, given the same.
 * It matters only where there is a link register. */
bool cpu_points_before(const uint8_t *code, uint64_t address, uint64_t target);
/* Guesses the size of a function's locals from its prologue. The last two guesses are defaults. */
size_t cpu_guess_local_bytes(const uint8_t *prologue, size_t size,
                             uint32_t guesses[MAX_FRAME_GUESSES]);
/* Whether this part of a function seems to use alloca, or to align its frame. */
bool cpu_sizes_frame_at_run_time(const uint8_t *code, size_t size);

/* What a function has done to the stack, by its instructions from the first on. */
struct frame_layout {
    uint32_t depth;                    /* From the stack pointer up to the return address. */
    uint32_t saved_at[REGISTER_COUNT]; /* How far below the return address; 0 if not pushed. */
    register_set stored;               /* The registers that were copied to memory. */
    bool is_complete;                  /* No instruction on the way was unknown, or a jump. */
};

/* Follows `size` bytes of code. False if it makes a frame pointer, or a frame of unknown size. */
bool cpu_trace_frame(const uint8_t *code, size_t size, struct frame_layout *layout);

/* The slot that a PLT stub jumps through; 0 where the code is no stub. */
uint64_t cpu_stub_slot(const uint8_t *code, size_t size, uint64_t address);
/* How far the next stub may be, in a section whose header gives `entry_size`. */
uint32_t cpu_stub_bytes(const uint8_t *code, size_t size, uint64_t entry_size);
bool cpu_is_import(uint64_t relocation_type);

/* The registers of a thread that is blocked in a system call, or with a negative number in none. */
struct registers cpu_registers_in_call(long number, const uint64_t arguments[6], uint64_t sp,
                                       uint64_t pc);
/* For a thread that is blocked in the function at `code[at]`: where that function is told which
 * system call to make, as `syscall` is, whether the call after `site` told it another. `site` has
 * CALL_MAX_BYTES. */
bool cpu_asks_for_other_call(const uint8_t *code, size_t size, size_t at, const uint8_t *site,
                             const struct registers *registers);
/* A sample of PERF_REGISTER_MASK, put in DWARF's order. */
struct registers cpu_registers_from_perf(const uint64_t values[REGISTER_COUNT]);
