/* One line of folded text: frames joined by ';', white space, and a count. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FOLDED_BILLION = 1000000000 };

/* Exact, where a double would not be. */
struct folded_count {
    int64_t whole, billionths;
};

struct folded_line {
    const char *stack;
    size_t size;
    bool has_two_counts;       /* Or else the leaf's name ends in a number. */
    size_t size_with_two;      /* Of the stack, if there are two. */
    struct folded_count count; /* The last. */
};

enum folded_verdict { FOLDED_STACK, FOLDED_BLANK, FOLDED_INVALID };

/* A comment line counts as FOLDED_BLANK. */
enum folded_verdict folded_line_parse(const char *text, size_t size, struct folded_line *line);
/* Whether the stack has a semicolon as folded text does, and not as prose or code, before a space.
 */
bool folded_line_has_callers(const struct folded_line *line);
