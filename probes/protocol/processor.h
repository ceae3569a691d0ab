/* What both the probes and the collector know of the processor. Its own file defines:
 *
 * RING_REGISTERS, register_set  The registers of a sample, in DWARF's numbering with the program
 *                               counter last; and a type with a bit for each.
 * ADDRESS_BITS                  How many an address of code takes.
 * PAGE_BYTES, MAX_PAGE_BYTES    The size of a page, which need not be a constant; and its bound.
 * LEGACY_CALL(name)             The number of a system call that only older processors have. On
 *                               the others, where HAS_LEGACY_CALLS is 0, no call has it.
 * cpu_strip_signature           A return address, without the signature in its top bits. */
#pragma once

#include "probes/protocol/newer_linux.h"
#include "probes/protocol/page.h"

#include <stdint.h>

#if defined __x86_64__
#include "probes/protocol/x86_64.h"
#elif defined __aarch64__
#include "probes/protocol/arm64.h"
#endif
