/* The real functions: the next definition, in the loader's order, of each one that is hooked. REAL
 * is safe in a signal handler; real_resolve and code_range_of take the loader's lock. */
#pragma once

#include "probes/base/kernel.h"
#include "probes/libc/hook_table.h"

/* clone, by the name that sanitizers leave alone: they take it for a fork. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
struct real_functions {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared. */
#define DECLARE(name, ...) __typeof__(name) *name;
    EAGER_FUNCTIONS(DECLARE)
    void *lazy_start[0];
    LAZY_FUNCTIONS(DECLARE)
};
#pragma GCC diagnostic pop

extern struct real_functions real HIDDEN;

/* Looks up the EAGER rows; or all rows, where symbol_search cannot find them later. */
void real_resolve(void);
/* `function` points to a member of `real`. */
void *real_find(void *function, const char *name);

#define REAL(name) \
    (LIKELY(real.name) ? real.name : (__typeof__(real.name))real_find(&real.name, #name))

/* The executable range of the loaded object that holds an address. */
struct code_range {
    uintptr_t start, limit;
};

struct code_range code_range_of(const void *address);

/* Sets kernel_read_clock, and real_libc_code, which is empty until then. */
void real_find_libc(void);
extern struct code_range real_libc_code HIDDEN;

static inline bool code_range_holds(struct code_range range, const void *address) {
    return (uintptr_t)address - range.start < range.limit - range.start;
}
