/* Shortens C++ and Rust names so that the telling part stays, and still reads as a name. */
#pragma once

#include <stdbool.h>

/* Drops the least telling part that the name has left: a hash or an ABI tag, the arguments, Rust's
 * trait, a return type, template parameters, and then one namespace at a time. Returns false where
 * there is nothing more to drop. The name is never left empty. */
bool short_name_step(char *name);
