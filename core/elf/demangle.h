#pragma once

#include "core/base/buffer.h"

/* Sets `name` to a symbol as people write it: C++ and Rust demangled, without parameters, hashes,
 * versions, or the suffixes of the parts and copies that compilers make of a function. */
void demangle(const char *symbol, struct buffer *name);
void demangle_with_parameters(const char *symbol, struct buffer *name);
