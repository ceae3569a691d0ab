#include "core/formats/utf16.h"

#include "core/base/numbers.h"
#include "core/base/text.h"

static uint32_t unit_at(const char *bytes, enum utf16_order order) {
    uint32_t first = (unsigned char)bytes[0], second = (unsigned char)bytes[1];
    return order == UTF16_BIG ? first << 8 | second : second << 8 | first;
}

static bool starts_as(const char *bytes, size_t size, enum utf16_order order) {
    if (size >= 4 && unit_at(bytes, order) == 0xfeff)
        return unit_at(bytes + 2, order) != 0; /* Else it is UTF-32. */
    for (size_t at = 0; at + 2 <= MIN(size, 16); at += 2)
        if (unit_at(bytes + at, order) < '\t' || unit_at(bytes + at, order) > '~')
            return false;
    return size >= 6;
}

enum utf16_order utf16_detect(const char *bytes, size_t size) {
    return starts_as(bytes, size, UTF16_LITTLE) ? UTF16_LITTLE
           : starts_as(bytes, size, UTF16_BIG)  ? UTF16_BIG
                                                : UTF16_NONE;
}

static void add_character(struct buffer *utf8, uint32_t character) {
    static const uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    array_push(utf8, (char)(leads[following] | character >> 6 * following));
    while (following--)
        array_push(utf8, (char)(0x80 | (character >> 6 * following & 0x3f)));
}

void utf16_convert(struct buffer *bytes, enum utf16_order order, struct buffer *utf8) {
    size_t at = 0;
    for (; at + 2 <= bytes->count; at += 2) {
        uint32_t character = unit_at(bytes->items + at, order);
        if ((character & 0xfc00) == 0xd800) {
            if (at + 4 > bytes->count)
                break;
            uint32_t low = unit_at(bytes->items + at + 2, order);
            if ((low & 0xfc00) == 0xdc00) {
                character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
                at += 2;
            }
        }
        add_character(utf8, character >> 11 == 0xd800 >> 11 ? TEXT_REPLACEMENT : character);
    }
    array_remove(bytes, 0, at);
}
