/* Opens the very file that a process has mapped, though its path may now lead to another, to none,
 * or into another mount namespace. */
#pragma once

#include "core/symbols/code_map.h"

/* Whether what /proc or perf calls a mapping names a file, rather than generated code. */
bool mapped_file_is_named(const char *name);
/* Returns a binary with one more user, or NULL. */
struct binary *mapped_file_open(struct code_map *map, const struct mapping *mapping);
/* Whether, at its bias, the mapping's memory starts with the code that its binary has there. */
bool mapped_file_has_same_code(const struct code_map *map, const struct mapping *mapping);
