/* The kernel's signal frame, and the code through which the host's handlers are entered.
 * Everything here is safe in a signal handler and makes no system call. */
#pragma once

#include "probes/cpu/cpu.h"

#include <signal.h>

static inline ucontext_t *cpu_frame_context(uintptr_t frame);
/* Whether the signal made a system call fail with EINTR, or will: sigreturn discards the state that
 * restart_syscall needs. */
static inline bool cpu_call_is_interrupted(const ucontext_t *context);
/* The first thing that our handler does. */
static inline void cpu_allow_misalignment(void);

#if defined __x86_64__
#include "probes/cpu/x86_64_signals.h"
#elif defined __aarch64__
#include "probes/cpu/arm64_signals.h"
#endif

/* An unusual size, by which an entry recognises our stack in a frame's uc_stack. The thread's slot
 * lies right above the stack, and starts with the pointer to the delivery under way. */
#define SIGNAL_STACK_BYTES 257472
#define HANDLER_ENTRIES 256

/* For numbers in assembly. */
#define TEXT_OF(value) #value
#define STRING_OF(value) TEXT_OF(value)

enum { HANDLER_ENTRY_BYTES = 16 };

/* The kernel is given entry N in place of host_handlers[N]. Called as a function, it jumps there.
 * Entered from a signal frame that names our stack, it first calls signal_frames_place. */
extern const char cpu_handler_entries[] __attribute__((visibility("hidden")));
extern void *_Atomic host_handlers[HANDLER_ENTRIES] __attribute__((visibility("hidden")));
/* Our own handler's return address. */
void cpu_signal_return(void) __attribute__((visibility("hidden")));

/* A signal on its way from the kernel to the host's handler. The entry writes this. */
struct delivery {
    const struct delivery *interrupted; /* The one that was under way when this began. */
    uint64_t entry, number;
    struct thread_slot *slot;
    uintptr_t frame;
    struct entry_registers registers; /* What else the kernel gave the handler. */
};

/* The entries call this, in signals/. It returns the frame to run the handler on. */
uintptr_t signal_frames_place(const struct delivery *delivery);

/* Where `context` interrupted an entry before it wrote its delivery, rebuilds that delivery. */
bool cpu_find_early_delivery(const ucontext_t *context, struct delivery *delivery);
/* False for an emulator's frame, such as valgrind's, whose layout is unknown. */
bool cpu_frame_is_movable(uintptr_t frame);
/* Where the kernel would have put this frame, on a stack that is free below `top`. */
uintptr_t cpu_frame_below(uintptr_t frame, uintptr_t top);
void cpu_copy_frame(uintptr_t to, uintptr_t from);
/* Makes `context` that of a handler's first instruction, for a delivery moved to `frame`. */
void cpu_enter_handler(ucontext_t *context, const struct delivery *delivery, uintptr_t frame);
/* A shadow stack would not let one delivery finish another. */
bool cpu_has_shadow_stack(void);

static inline size_t cpu_handler_entry_number(const void *handler) {
    return ((uintptr_t)handler - (uintptr_t)cpu_handler_entries) / HANDLER_ENTRY_BYTES;
}

static inline bool cpu_is_handler_entry(const void *handler) {
    return cpu_handler_entry_number(handler) < HANDLER_ENTRIES;
}
