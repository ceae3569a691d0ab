/* UTF-16, which is what PowerShell makes of any output that it saves. */
#pragma once

#include "core/base/buffer.h"

#include <iconv.h>

/* "UTF-16LE" or "UTF-16BE", going by the byte-order mark or else by ASCII with a zero beside each
 * character. NULL for any other content. */
const char *utf16_encoding(const char *bytes, size_t size);
/* Appends the whole characters of `bytes` to `utf8`, and removes them. */
void utf16_convert(iconv_t converter, struct buffer *bytes, struct buffer *utf8);
