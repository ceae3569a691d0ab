#include "core/formats/utf16.h"

#include "core/base/numbers.h"

#include <errno.h>
#include <stdbool.h>

/* `low` is where a code unit has its low byte: 0 or 1. */
static bool starts_as_utf16(const unsigned char *bytes, size_t size, size_t low) {
    if (size >= 4 && bytes[low] == 0xff && bytes[!low] == 0xfe)
        return bytes[2] || bytes[3]; /* Otherwise it is UTF-32. */
    for (size_t at = 0; at + 2 <= MIN(size, 16); at += 2)
        if (bytes[at + !low] || bytes[at + low] < '\t' || bytes[at + low] > '~')
            return false;
    return size >= 6;
}

const char *utf16_encoding(const char *bytes, size_t size) {
    return starts_as_utf16((const unsigned char *)bytes, size, 0)   ? "UTF-16LE"
           : starts_as_utf16((const unsigned char *)bytes, size, 1) ? "UTF-16BE"
                                                                    : NULL;
}

void utf16_convert(iconv_t converter, struct buffer *bytes, struct buffer *utf8) {
    size_t left = bytes->count, room = 2 * left;
    array_reserve(utf8, room);
    char *from = bytes->items, *to = utf8->items + utf8->count;
    /* iconv stops at half a surrogate pair, which becomes U+FFFD. */
    while (iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ) {
        to = mempcpy(to, "\xef\xbf\xbd", 3);
        room -= 3;
        from += 2;
        left -= 2;
    }
    utf8->count = (size_t)(to - utf8->items);
    array_remove(bytes, 0, bytes->count - left);
}
