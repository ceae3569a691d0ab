/* System calls, registers and ELF constants. All safe in a signal handler.
 *
 * Besides the functions below, the processor's own file defines:
 * RED_ZONE_BYTES                   How far below the stack pointer a function may keep data.
 * HAS_OLD_SYMBOL_VERSIONS          Whether glibc has the older versions that hook_table.h means.
 * OLD_THREADS_FLAG_OFFSET          Of multiple_threads in a pthread_t, before glibc 2.32.
 * SECCOMP_ARCHITECTURE             What a filter sees in seccomp_data.arch.
 * RELOCATION_CALL, _POINTER        The types of the relocations that fill the GOT.
 * CPU_ACCESS and its like          The name and arguments of the system call that libc makes for
 *                                  that function, since filters are written for those.
 * CPU_EXPORT_JUMP(name, chooser)   Exports `name`, which takes no arguments, as a jump to the
 *                                  function that `chooser` returns. */
#pragma once

#include "probes/protocol/collector_protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <ucontext.h>

/* Returns a negated error number on failure. Unlike libc's wrappers it leaves errno alone, is no
 * cancellation point, and cannot be intercepted. */
static inline long cpu_syscall(long number, long a, long b, long c, long d, long e, long f);
/* Counts at a steady rate. Faults once the host has forbidden it: see kernel_tsc_faults. */
static inline uint64_t cpu_counter(void);
/* Roughly, and at least 1. */
static inline uint64_t cpu_ticks_in_microsecond(void);
/* Not memcpy: a sanitizer in the host intercepts that, and would report the stack's red zones. */
static inline void cpu_copy(void *to, const void *from, size_t size);
/* Saves the callee-saved registers, the stack pointer and the program counter. */
static inline void cpu_save_registers(struct ring_stack *stack);
static inline void cpu_copy_context(struct ring_stack *stack, const ucontext_t *context);
/* The stack pointer in `context`, or without one the present one. */
static inline uintptr_t cpu_stack_pointer(const ucontext_t *context);

#if defined __x86_64__
#include "probes/cpu/x86_64.h"
#elif defined __aarch64__
#include "probes/cpu/arm64.h"
#endif
