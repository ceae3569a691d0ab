/* Tells the places that call a hook apart without unwinding, also behind wrappers such as xmalloc.
 * It is a guess: two places may share a key, and one may have several. */
#pragma once

#include <stdint.h>

/* Once, before sampling first starts. */
void site_key_prepare(void);
/* A hash of the calling thread's frames above `frame`, which is __builtin_dwarf_cfa() in one of the
 * hook's functions. Safe in a signal handler, and cannot fault. */
uint64_t site_key(const void *frame);
