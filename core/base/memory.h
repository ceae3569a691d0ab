/* Allocation that cannot fail: running out of memory ends the collector or viewer, never a host. */
#pragma once

#include <stddef.h>

__attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t size);
__attribute__((returns_nonnull)) char *memory_copy_text(const char *text);

#define COUNT_OF(table) (sizeof(table) / sizeof((table)[0]))
