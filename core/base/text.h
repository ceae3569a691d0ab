/* Turns bytes from a host or a file into text that is safe to print anywhere. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { TEXT_REPLACEMENT = 0xfffd };

/* Decodes the character at `bytes` (size > 0) and returns its length. A bad byte gives
 * TEXT_REPLACEMENT and a length of one. */
size_t text_decode(const char *bytes, size_t size, uint32_t *character);

/* Writes valid UTF-8 with controls spelt as \x1b or \u202e, ending in "..." where it is too long
 * for `capacity` (at least 16). Clean text passes unchanged. Returns the length. */
size_t text_clean(char *clean, size_t capacity, const char *raw, size_t size);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows the last slash. */
const char *text_basename(const char *path);
