/* All that the collector knows of the processor, here x86-64. Registers go by their DWARF numbers.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { REGISTER_FRAME = 6, REGISTER_STACK = 7, REGISTER_PC = 16, REGISTER_COUNT = 17 };

/* rbx, rbp and r12 to r15: the callee-saved ones. */
enum { REGISTERS_PRESERVED = 0xf048 };

enum { CALL_MAX_BYTES = 8, STUB_MAX_BYTES = 16, PROLOGUE_MAX_BYTES = 96, MAX_FRAME_GUESSES = 8 };

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint32_t known; /* A bit for each. */
};

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value) {
    registers->values[number] = value;
    registers->known |= 1u << number;
}

/* A slot is an entry of the GOT. */
enum call_kind { CALL_NONE, CALL_DIRECT, CALL_THROUGH_SLOT, CALL_INDIRECT };

/* What kind of call ends at `address`, given the CALL_MAX_BYTES before it. `target` is set to the
 * function or the slot, where the call has one. */
enum call_kind cpu_call_before(const uint8_t *code, uint64_t address, uint64_t *target);
/* The same for a jump that begins at `address`, of which `size` bytes can be read. */
enum call_kind cpu_jump_at(const uint8_t *code, size_t size, uint64_t address, uint64_t *target);
/* Guesses the size of a function's locals from its prologue. The last two guesses are defaults. */
size_t cpu_guess_local_bytes(const uint8_t *prologue, size_t size,
                             uint32_t guesses[MAX_FRAME_GUESSES]);
/* Whether this part of a function seems to use alloca, or to align its frame. */
bool cpu_sizes_frame_at_run_time(const uint8_t *code, size_t size);

/* What a function has done to the stack, by its instructions from the first on. */
struct frame_layout {
    uint32_t depth;                    /* From the stack pointer up to the return address. */
    uint32_t saved_at[REGISTER_COUNT]; /* How far below the return address; 0 if not pushed. */
    uint32_t stored;                   /* A bit for each register that was copied to memory. */
    bool is_complete;                  /* No instruction on the way was unknown, or a jump. */
};

/* Follows `size` bytes of code. False if it makes a frame pointer, or a frame of unknown size. */
bool cpu_trace_frame(const uint8_t *code, size_t size, struct frame_layout *layout);

/* The slot that a PLT stub jumps through; 0 where the code is no stub. */
uint64_t cpu_stub_slot(const uint8_t *code, size_t size, uint64_t address);
bool cpu_is_import(uint64_t relocation_type);

/* The registers of a thread that is blocked in a system call. */
struct registers cpu_registers_in_call(const uint64_t arguments[6], bool has_arguments, uint64_t sp,
                                       uint64_t pc);
/* The registers to ask perf events for, and a sample of them put in DWARF order. */
enum { PERF_REGISTER_MASK = 0xff01ff };
struct registers cpu_registers_from_perf(const uint64_t values[REGISTER_COUNT]);
