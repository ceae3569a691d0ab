/* UTF-16, which is what PowerShell makes of any output that it saves. */
#pragma once

#include "core/base/buffer.h"

enum utf16_order { UTF16_NONE, UTF16_LITTLE, UTF16_BIG };

/* By the byte-order mark, or else by ASCII with a zero beside each character. */
enum utf16_order utf16_detect(const char *bytes, size_t size);
/* Appends the whole characters of `bytes` to `utf8`, and removes them. */
void utf16_convert(struct buffer *bytes, enum utf16_order order, struct buffer *utf8);
