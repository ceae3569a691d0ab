/* Shortens C++ and Rust names so that the telling part stays. */
#pragma once

#include <stddef.h>

/* Drops, until the name fits: arguments, template parameters, and then the outer namespaces one by
 * one. What is left may still be wider than `width`. */
void shorten_name(char *shortened, size_t capacity, const char *name, int width);
