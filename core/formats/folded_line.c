#include "core/formats/folded_line.h"

#include <string.h>

static bool is_space(char c) {
    return c == ' ' || c == '\t' || c == '\r';
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static size_t without_spaces(const char *text, size_t size) {
    while (size && is_space(text[size - 1]))
        size--;
    return size;
}

static bool parse_count(const char *at, const char *end, struct folded_count *count) {
    *count = (struct folded_count){0};
    if (at == end || !is_digit(*at))
        return false;
    for (; at < end && is_digit(*at); at++)
        if (__builtin_mul_overflow(count->whole, 10, &count->whole) ||
            __builtin_add_overflow(count->whole, *at - '0', &count->whole))
            return false;
    if (at == end)
        return true;
    int64_t worth = FOLDED_BILLION;
    for (at++; at < end && is_digit(*at); at++) {
        count->billionths += worth == 1 ? *at >= '5' : worth / 10 * (*at - '0');
        worth /= 10;
    }
    return at == end;
}

/* Takes white space and a count off the end of the text. */
static bool take_count(const char *text, size_t *size, struct folded_count *count) {
    size_t start = *size;
    while (start && (is_digit(text[start - 1]) || text[start - 1] == '.'))
        start--;
    if (!start || !is_space(text[start - 1]) || !parse_count(text + start, text + *size, count))
        return false;
    *size = without_spaces(text, start);
    return true;
}

enum folded_verdict folded_line_parse(const char *text, size_t size, struct folded_line *line) {
    size = without_spaces(text, size);
    size_t indent = 0;
    while (indent < size && is_space(text[indent]))
        indent++;
    if (size == 0 || (text[indent] == '#' && (indent + 1 == size || is_space(text[indent + 1]))))
        return FOLDED_BLANK;
    if (!take_count(text, &size, &line->count))
        return FOLDED_INVALID;
    line->stack = text + indent;
    line->size = size ? size - indent : 0;
    line->has_two_counts = take_count(text, &size, &(struct folded_count){0});
    line->size_with_two = size ? size - indent : 0;
    return FOLDED_STACK;
}

bool folded_line_has_callers(const struct folded_line *line) {
    const char *at = line->stack, *end = at + line->size;
    while (at < end && (at = memchr(at, ';', (size_t)(end - at))))
        if (++at < end && !is_space(*at))
            return true;
    return false;
}
