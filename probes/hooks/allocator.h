/* Sets up the hooks on the allocator. Not for signal handlers, except malloc_owns_code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Once, when the library is loaded. */
void malloc_prepare(void);
void cxx_new_prepare(void);
/* Once, before sampling first starts; it calls the two below. Returns the failure that keeps
 * our hooks from seeing all allocations, or 0. */
uint32_t malloc_prepare_sampling(void);
void cxx_new_calibrate(void);
/* False where the program uses entry points that have no hook. */
bool allocator_extras_install(void);
/* Whether the code at this address is the allocator's. */
bool malloc_owns_code(const void *address);
