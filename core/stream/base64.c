#include "core/stream/base64.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(const uint8_t *bytes, size_t size, struct buffer *out) {
    array_reserve(out, size / 3 * 4 + 5);
    char *at = out->items + out->count;
    for (size_t i = 0; i < size; i += 3) {
        bool has_second = i + 1 < size, has_third = i + 2 < size;
        int group =
            bytes[i] << 16 | (has_second ? bytes[i + 1] << 8 : 0) | (has_third ? bytes[i + 2] : 0);
        *at++ = alphabet[group >> 18];
        *at++ = alphabet[group >> 12 & 63];
        *at++ = has_second ? alphabet[group >> 6 & 63] : '=';
        *at++ = has_third ? alphabet[group & 63] : '=';
    }
    *at = '\0';
    out->count = (size_t)(at - out->items);
}

bool base64_decode(const char *text, struct buffer *out) {
    uint8_t values[256];
    memset(values, 0xff, sizeof values);
    for (uint8_t i = 0; i < 64; i++)
        values[(unsigned char)alphabet[i]] = i;
    size_t length = strlen(text);
    while (length && text[length - 1] == '=')
        length--;
    array_reserve(out, length);
    char *at = out->items + out->count;
    uint32_t bits = 0, held = 0;
    for (size_t i = 0; i < length; i++) {
        uint8_t value = values[(unsigned char)text[i]];
        if (value >= 64)
            return false;
        bits = bits << 6 | value;
        if ((held += 6) >= 8)
            *at++ = (char)(bits >> (held -= 8));
    }
    out->count = (size_t)(at - out->items);
    return true;
}
