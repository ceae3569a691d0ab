#include "core/formats/pprof_prune.h"

#include "core/base/buffer.h"
#include "core/base/text.h"

#include <ctype.h>

enum { MAX_EXPRESSION = 2048, MAX_GROUPS = 32 };

/* regcomp takes exponential time or room on counted and nested repeats, anchors and references,
 * so an expression from a file may repeat single characters only. Real ones do no more. */
static bool is_tame(const char *expression) {
    size_t groups = 0;
    char previous = '|';
    for (const char *at = expression; *at; at++) {
        if (strchr("{$", *at) || (*at == '^' && previous != '[') ||
            (strchr("*+", *at) && strchr("*+?)", previous)) ||
            (*at == '?' && strchr("*+?", previous)))
            return false;
        groups += *at == '(';
        previous = *at;
        if (*at == '\\' && (!*++at || isalnum((unsigned char)*at) || strchr("<>`'", *at)))
            return false;
    }
    return groups <= MAX_GROUPS && strlen(expression) <= MAX_EXPRESSION;
}

static bool compile(regex_t *compiled, const char *expression) {
    struct buffer whole = {0};
    buffer_format(&whole, "^(%s)$", expression);
    bool is_compiled = *expression && is_tame(expression) &&
                       regcomp(compiled, whole.items, REG_EXTENDED | REG_NOSUB) == 0;
    array_free(&whole);
    return is_compiled;
}

bool pruner_init(struct pruner *pruner, const char *drop, const char *keep) {
    pruner->keeps = compile(&pruner->keep, keep);
    pruner->drops = (pruner->keeps || !*keep) && compile(&pruner->drop, drop);
    return pruner->drops || !*drop;
}

/* The length of a name up to its arguments. */
static size_t bare_length(const char *name) {
    static const char *const parts_of_names[] = {"(anonymous namespace)", "operator()"};
    size_t length = 0;
    for (size_t step = 1; name[length]; length += step, step = 1) {
        for (size_t i = 0; i < COUNT_OF(parts_of_names); i++)
            if (text_starts_with(name + length, parts_of_names[i]))
                step = strlen(parts_of_names[i]);
        if (step == 1 && name[length] == '(')
            break;
    }
    return length;
}

bool pruner_drops(const struct pruner *pruner, const char *function) {
    if (!pruner->drops || !*function)
        return false;
    function += *function == '.';
    struct buffer bare = {0};
    buffer_add(&bare, function, bare_length(function));
    bool drops = regexec(&pruner->drop, bare.items, 0, NULL, 0) == 0 &&
                 !(pruner->keeps && regexec(&pruner->keep, bare.items, 0, NULL, 0) == 0);
    array_free(&bare);
    return drops;
}

void pruner_free(struct pruner *pruner) {
    if (pruner->drops)
        regfree(&pruner->drop);
    if (pruner->keeps)
        regfree(&pruner->keep);
}
