#include "tui/screen/terminal/shorten.h"

#include "core/base/text.h"
#include "core/model/names.h"

#include <stdio.h>

static void cut(char *from, const char *to) {
    memmove(from, to, strlen(to) + 1);
}

/* The brackets of operator<, operator() and "->" pair with nothing. */
static size_t operator_length(const char *at) {
    if (text_starts_with(at, "->"))
        return 2;
    if (text_starts_with(at, "operator()"))
        return strlen("operator()");
    if (text_starts_with(at, "operator"))
        return strlen("operator") + strspn(at + strlen("operator"), "<>=-");
    return 0;
}

/* NULL where the bracket at `open` is never closed. */
static char *find_closing(char *open, char closing) {
    int depth = 0;
    for (char *at = open; *at; at += MAX(operator_length(at), 1))
        if ((depth += (*at == *open) - (*at == closing)) == 0)
            return at;
    return NULL;
}

static void drop_bracketed(char *name, char opening, char closing) {
    for (char *at = name; *at;) {
        char *end = *at == opening ? find_closing(at, closing) : NULL;
        if (*at == opening && !end)
            return;
        /* Go's "pkg.(*Type).method" and the "f (file:1)" of other profilers are not arguments. */
        if (end && !(at > name && strchr(". ", at[-1])))
            cut(at, end + 1);
        else
            at += MAX(operator_length(at), 1);
    }
}

static void drop_rust_hash(char *name) {
    enum { HASH_DIGITS = 16, LENGTH = HASH_DIGITS + sizeof "::h" - 1 };
    size_t size = strlen(name);
    if (size > LENGTH && text_starts_with(name + size - LENGTH, "::h") &&
        strspn(name + size - HASH_DIGITS, "0123456789abcdef") == HASH_DIGITS)
        name[size - LENGTH] = '\0';
}

static void drop_arguments(char *name) {
    drop_bracketed(name, '(', ')');
    if (text_ends_with(name, " const"))
        name[strlen(name) - strlen(" const")] = '\0';
}

/* "<Type as Trait>::method" becomes "Type::method". */
static void drop_trait(char *name) {
    char *end = *name == '<' ? find_closing(name, '>') : NULL, *as = strstr(name, " as ");
    if (!end)
        return;
    cut(as && as < end ? as : end, end + 1);
    cut(name, name + 1);
}

static void drop_parameters(char *name) {
    drop_bracketed(name, '<', '>');
    for (char *twice; (twice = strstr(name, "::::"));)
        cut(twice, twice + 2);
}

/* Also drops a return type. A closure keeps the name of the function that it is in. */
static bool drop_namespace(char *name) {
    char *separator = strstr(name, "::");
    if (!separator || !separator[2] || separator[2] == '{')
        return false;
    cut(name, separator + 2);
    return true;
}

/* In "libfoo.so.1+0x5da0" the offset tells one function from the next. */
static void drop_library_tail(char *name, int width) {
    char *offset = strstr(name, "+0x");
    int room = offset ? width - pen_measure(offset) - 1 : 0;
    if (room < 3)
        return;
    char *end = name + pen_fit(name, room);
    if (end < offset) {
        *end = '~';
        cut(end + 1, offset);
    }
}

static bool fits(const char *name, int width) {
    return !name[pen_fit(name, width)];
}

void shorten_name(char *shortened, size_t capacity, const char *name, int width) {
    static void (*const steps[])(char *) = {drop_rust_hash, drop_arguments, drop_trait,
                                            drop_parameters};
    snprintf(shortened, capacity, "%s", name);
    for (size_t i = 0; i < sizeof steps / sizeof *steps && !fits(shortened, width); i++)
        steps[i](shortened);
    while (!fits(shortened, width) && drop_namespace(shortened))
        continue;
    if (!*shortened)
        snprintf(shortened, capacity, "%s", name);
    if (!fits(shortened, width))
        drop_library_tail(shortened, width);
}

void shorten_draw(struct pen *pen, enum style style, const char *name) {
    char shortened[NAME_MAX_BYTES + 1];
    shorten_name(shortened, sizeof shortened, name, pen_room(pen));
    pen_text(pen, style, shortened);
}
