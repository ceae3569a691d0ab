/* Sets up the hooks on the allocator. Not for signal handlers, except malloc_owns_code. */
#pragma once

#include <stdbool.h>

/* Once, when the library is loaded. */
void malloc_prepare(void);
void cxx_new_prepare(void);
/* Once, before sampling first starts; it calls the two below. False where another malloc comes
 * before ours, so that our hooks see nothing. */
bool malloc_prepare_sampling(void);
void cxx_new_calibrate(void);
void allocator_extras_install(void);
/* Whether the code at this address is the allocator's. */
bool malloc_owns_code(const void *address);
