/* A user's search: an extended regular expression, which ignores case unless it has a capital.
 * A name also matches where it holds the text as typed, so `operator()` needs no escapes. */
#pragma once

#include "core/base/error.h"

#include <regex.h>

enum { PATTERN_MAX_BYTES = 255 };

struct pattern {
    char text[PATTERN_MAX_BYTES + 1]; /* Empty: no pattern is set. */
    bool is_compiled;
    regex_t compiled;
};

/* On a bad expression it says why and returns false, leaving a pattern that matches the plain text.
 */
bool pattern_set(struct pattern *pattern, const char *text, struct error *error);
void pattern_clear(struct pattern *pattern);
bool pattern_matches(const struct pattern *pattern, const char *name);

struct pattern_text {
    char text[PATTERN_MAX_BYTES + 1];
};

/* The expression that matches this name alone; or, where that would be too long, how it starts. */
struct pattern_text pattern_for_exactly(const char *name);

static inline bool pattern_is_set(const struct pattern *pattern) {
    return pattern && pattern->text[0];
}
