/* Tells the collector what code is where, since by the time that it unwinds a sample, a short
 * command or an unloaded library may be gone. Not for signal handlers. */
#pragma once

#include <stdint.h>

/* Once, when the library is loaded. */
void modules_prepare(void);
/* The start of the code that holds an address, if it was loaded with the program; else 0. Safe in
 * a signal handler. */
uintptr_t modules_permanent_code_at(uintptr_t address);
/* Those loaded with the program. Takes no lock, so it is safe after a fork. */
void modules_announce_permanent(void);
/* The others, if any sample may need them. */
void modules_announce_transient(void);
/* dlclose, after reporting the libraries that earlier samples may point into. */
int modules_unload(void *handle);
