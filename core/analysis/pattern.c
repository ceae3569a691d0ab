#include "core/analysis/pattern.h"

#include "core/base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

void pattern_clear(struct pattern *pattern) {
    if (pattern->is_compiled)
        regfree(&pattern->compiled);
    *pattern = (struct pattern){0};
}

bool pattern_set(struct pattern *pattern, const char *text, struct error *error) {
    pattern_clear(pattern);
    snprintf(pattern->text, sizeof pattern->text, "%s", text);
    if (strlen(text) > PATTERN_MAX_BYTES)
        return fail(error, "a pattern may have at most %d bytes", PATTERN_MAX_BYTES);
    int flags = REG_EXTENDED | REG_NOSUB | REG_ICASE;
    for (const char *at = text; *at; at++)
        if (isupper((unsigned char)*at))
            flags &= ~REG_ICASE;
    int code = regcomp(&pattern->compiled, text, flags);
    pattern->is_compiled = code == 0;
    if (pattern->is_compiled)
        return true;
    char cause[128];
    regerror(code, &pattern->compiled, cause, sizeof cause);
    return fail(error, "'%s' is not a regular expression: %s", text, cause);
}

bool pattern_matches(const struct pattern *pattern, const char *name) {
    return strstr(name, pattern->text) ||
           (pattern->is_compiled && regexec(&pattern->compiled, name, 0, NULL, 0) == 0);
}

struct pattern_text pattern_for_exactly(const char *name) {
    struct pattern_text pattern = {"^"};
    size_t length = 1;
    while (*name) {
        size_t size = text_decode(name, strlen(name), &(uint32_t){0});
        if (length + size + 2 > PATTERN_MAX_BYTES)
            return pattern;
        if (strchr("\\^$.[|()*+?{", *name))
            pattern.text[length++] = '\\';
        memcpy(pattern.text + length, name, size);
        length += size;
        name += size;
    }
    pattern.text[length] = '$';
    return pattern;
}
