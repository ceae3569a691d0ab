#include "core/analysis/short_name.h"

#include "core/base/memory.h"
#include "core/base/text.h"

#include <ctype.h>

#define ANONYMOUS "(anonymous namespace)"

enum { MAX_NESTING = 256 };

static void cut(char *from, const char *to) {
    memmove(from, to, strlen(to) + 1);
}

static bool is_in_word(char character) {
    return isalnum((unsigned char)character) || character == '_' || character == '$' ||
           (character & 0x80);
}

static bool is_operator(const char *word) {
    return text_starts_with(word, "operator") && !is_in_word(word[strlen("operator")]);
}

/* The brackets in an operator's name pair with nothing, so they belong to its word. */
static char *skip_word(char *at) {
    static const char *const symbols[] = {"()", "[]", "<=>", "<<=", ">>=", "->*", "<<",
                                          ">>", "<=", ">=",  "->",  "<",   ">"};
    bool has_symbol = is_operator(at);
    while (is_in_word(*at))
        at++;
    /* Without a space, "operator<<T>" is operator< of T. */
    if (has_symbol && text_starts_with(at, "<<") && is_in_word(at[2]))
        return at + 1;
    for (size_t i = 0; has_symbol && i < COUNT_OF(symbols); i++)
        if (text_starts_with(at, symbols[i]))
            return at + strlen(symbols[i]);
    return at;
}

/* "->", or a comparison in a template's parameter, which is spelt as in "(N)<(2)". */
static size_t arrow_length(const char *at) {
    size_t length = strspn(at, "<>=");
    bool is_comparison = at[-1] == ')' && at[length] == '(' && (*at == '<' || at[1] == '=');
    return is_comparison ? length : text_starts_with(at, "->") ? 2 : 0;
}

/* Returns NULL where the bracket is never closed, as in a name that was cut short. */
static char *skip_brackets(char *at) {
    static const char opening[] = "<([{", closing[] = ">)]}";
    char expected[MAX_NESTING];
    size_t depth = 0;
    do {
        const char *opens = strchr(opening, *at);
        if (!*at || depth == MAX_NESTING)
            return NULL;
        if (is_in_word(*at)) {
            at = skip_word(at);
        } else if (depth && arrow_length(at)) {
            at += arrow_length(at);
        } else if (opens) {
            expected[depth++] = closing[opens - opening];
            at++;
        } else {
            /* A '<' that is still open when another bracket closes was a comparison. */
            while (strchr(closing + 1, *at) && depth > 1 && expected[depth - 1] == '>')
                depth--;
            depth -= depth && expected[depth - 1] == *at;
            at++;
        }
    } while (depth);
    return at;
}

/* A token is a word, all that a pair of brackets holds, or else one character. */
static char *skip_token(char *at) {
    if (strchr("<([{", *at))
        return skip_brackets(at) ?: at + strlen(at);
    return is_in_word(*at) ? skip_word(at) : at + 1;
}

/* The first token that starts with the text, up to `end`; NULL for none. */
static char *find_token(char *at, const char *end, const char *text) {
    for (; at < end; at = skip_token(at))
        if (text_starts_with(at, text))
            return at;
    return NULL;
}

static char *end_of(char *name) {
    return name + strlen(name);
}

static bool starts_part(const char *name, const char *at) {
    return at == name || at[-1] == ':';
}

static void drop_tags(char *name) {
    enum { HASH_DIGITS = 16, LENGTH = HASH_DIGITS + sizeof "::h" - 1 };
    size_t size = strlen(name);
    if (size > LENGTH && text_starts_with(name + size - LENGTH, "::h") &&
        strspn(name + size - HASH_DIGITS, "0123456789abcdef") == HASH_DIGITS)
        name[size - LENGTH] = '\0';
    for (char *tag; *name && (tag = strstr(name + 1, "[abi:") ?: strstr(name + 1, " [clone "));)
        cut(tag, skip_token(strchr(tag, '[')));
}

static char *skip_qualifiers(char *at) {
    static const char *const qualifiers[] = {" const", " volatile", " noexcept", " &&", " &"};
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        if (text_starts_with(at, qualifiers[i]) && !is_in_word(at[strlen(qualifiers[i])]))
            at += strlen(qualifiers[i]);
    return at;
}

/* Go's "pkg.(*Type).method" and the "f (file:1)" of other profilers are not arguments. */
static void drop_arguments(char *name) {
    for (char *at = name; *at;) {
        char *inner = at + strlen("{lambda");
        if (*at == '(' && !starts_part(name, at) && !strchr(". ", at[-1]))
            cut(at, skip_qualifiers(skip_token(at)));
        else if (text_starts_with(at + 1, "lambda(") && strchr("{<", *at) && skip_brackets(inner))
            cut(inner, skip_brackets(inner));
        else
            at = skip_token(at);
    }
}

static char *skip_pointers(char *type) {
    static const char *const prefixes[] = {"&", "*const ", "*", "mut ", "dyn "};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(type, prefixes[i]))
            return skip_pointers(type + strlen(prefixes[i]));
    return type;
}

/* Not a slice, a tuple, a function or a parameter such as T. */
static bool is_named_type(char *type, const char *end) {
    return is_in_word(*type) && !(isupper((unsigned char)*type) && end - type <= 2) &&
           !find_token(type, end, " ") && !find_token(type, end, "(");
}

/* "<Type as Trait>::f" and "module::<impl Trait for Type>::f" become "Type::f", or "Trait::f" where
 * the type has no name. */
static void drop_trait(char *name) {
    char *open = *name == '<' ? name : find_token(name, end_of(name), "<impl ");
    char *end = open && starts_part(name, open) ? skip_brackets(open) : NULL;
    if (!end || !text_starts_with(end, "::") || text_starts_with(open, "<lambda"))
        return;
    char *first = open + (text_starts_with(open, "<impl ") ? strlen("<impl ") : 1),
         *close = end - 1;
    char *as = find_token(first, close, " as "), *of = find_token(first, close, " for ");
    char *type = skip_pointers(of ? of + strlen(" for ") : first), *type_end = as ?: close;
    if (type > type_end || !is_named_type(type, type_end)) {
        if (!as && !of) {
            if (open > name)
                cut(open, end + 2);
            return;
        }
        type = as ? as + strlen(" as ") : first;
        type_end = as ? close : of;
    }
    cut(type_end, end);
    cut(name, type);
}

static void drop_parameters(char *name) {
    for (char *at = *name ? skip_token(name) : name; *at;) {
        /* What goes with them: the "::" of Rust's "f::<T>", or the space of "operator< <T>". */
        size_t lead = text_starts_with(at, "::<") ? 2 : *at == ' ' && strchr("<>=", at[-1]);
        if (at[lead] == '<' && !text_starts_with(at + lead, "<lambda") && (lead || at[-1] != ' '))
            cut(at, skip_token(at + lead));
        else
            at = skip_token(at);
    }
}

/* Also drops a lead such as "non-virtual thunk to". Without "::" or "<" it may be plain words. */
static void drop_return_type(char *name) {
    char *start = name, *last_scope = name;
    for (char *at = name; *at && !is_operator(at); at = skip_token(at)) {
        if (*at == ' ' && (is_in_word(at[1]) || text_starts_with(at + 1, ANONYMOUS)))
            start = at + 1;
        if (text_starts_with(at, "::") || *at == '<')
            last_scope = at;
    }
    if (last_scope > start || is_operator(start))
        cut(name, start);
}

static void drop_anonymous_namespace(char *name) {
    char *at = find_token(name, end_of(name), ANONYMOUS "::");
    if (at && at[strlen(ANONYMOUS "::")])
        cut(at, at + strlen(ANONYMOUS "::"));
}

/* A closure, as the compilers spell it. */
static bool is_nameless(const char *part) {
    return !*part || strchr("{<'", *part) || text_starts_with(part, "$_");
}

/* The part after the next "::", or NULL. The type in "operator std::string" is no part. */
static char *next_part(char *part) {
    bool is_conversion = is_operator(part) && part[strlen("operator")] == ' ';
    char *separator = is_conversion ? NULL : find_token(part, end_of(part), "::");
    return separator ? separator + 2 : NULL;
}

/* GCC's _FUN is what a lambda's function pointer points to. */
static bool is_closure_body(const char *part) {
    return text_starts_with(part, "operator()") || text_starts_with(part, "_FUN");
}

/* A closure keeps the name of the function that it is in, and in the end loses its operator(). */
static void drop_namespace(char *name) {
    char *call = NULL;
    for (char *part = name, *next; (next = next_part(part)); part = next) {
        if (is_nameless(part) && part > name && is_closure_body(next)) {
            call = next;
        } else if (!is_nameless(next)) {
            cut(name, next);
            return;
        }
    }
    if (call)
        cut(call - 2, skip_word(call));
}

bool short_name_step(char *name) {
    static void (*const steps[])(char *) = {
        drop_tags,       drop_arguments,           drop_trait,    drop_return_type,
        drop_parameters, drop_anonymous_namespace, drop_namespace};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(steps) && strlen(name) == length; i++)
        steps[i](name);
    return strlen(name) < length;
}
