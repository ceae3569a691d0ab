#include "core/base/text.h"

#include <stdio.h>

size_t text_decode(const char *bytes, size_t size, uint32_t *character) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)bytes;
    *character = at[0] < 0x80 ? at[0] : TEXT_REPLACEMENT;
    size_t length = at[0] < 0xc2 ? 1 : at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : at[0] < 0xf5 ? 4 : 1;
    if (length == 1 || length > size)
        return 1;
    uint32_t value = at[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 1;
        value = value << 6 | (at[i] & 0x3fu);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 1;
    *character = value;
    return length;
}

/* Line separators and direction overrides rearrange the text around them; XML forbids the last two.
 */
static bool is_wide_control(uint32_t c) {
    return (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069) || c == 0xfffe ||
           c == 0xffff;
}

static size_t spell(char spelt[8], uint32_t character, const char *raw, size_t length) {
    if (character < ' ' || (character >= 0x7f && character < 0xa0))
        return (size_t)snprintf(spelt, 8, "\\x%02x", character & 0xff);
    if (is_wide_control(character))
        return (size_t)snprintf(spelt, 8, "\\u%04x", character & 0xffff);
    if (character == TEXT_REPLACEMENT)
        return (size_t)snprintf(spelt, 8, "\xef\xbf\xbd");
    memcpy(spelt, raw, length);
    return length;
}

size_t text_clean(char *clean, size_t capacity, const char *raw, size_t size) {
    size_t used = 0, cut = 0;
    for (size_t at = 0; at < size;) {
        char spelt[8];
        uint32_t character;
        size_t length = text_decode(raw + at, size - at, &character);
        size_t spelt_length = spell(spelt, character, raw + at, length);
        if (used + spelt_length >= capacity)
            return cut + (size_t)snprintf(clean + cut, capacity - cut, "...");
        memcpy(clean + used, spelt, spelt_length);
        used += spelt_length;
        at += length;
        if (used + sizeof "..." <= capacity)
            cut = used;
    }
    clean[used] = '\0';
    return used;
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *text_basename(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
