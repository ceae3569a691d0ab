/* Carries packed slices inside JSON strings. */
#pragma once

#include "core/base/buffer.h"

#include <stdbool.h>

void base64_encode(const uint8_t *bytes, size_t size, struct buffer *out);
bool base64_decode(const char *text, struct buffer *out);
