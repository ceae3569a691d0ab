#include "core/elf/overloads.h"

#include "core/base/text.h"
#include "core/elf/demangle.h"

/* One function may have several symbols: its parts, its copies, and those in a debug file. */
enum { MAX_NEIGHBOURS = 32 };

/* A mangled name starts with its linkage, and a method's const, volatile, & or &&. */
static const char *without_qualifiers(const char *symbol) {
    return symbol + strspn(symbol, "_ZLNKVRO");
}

bool overloads_are_told_apart(const char *symbol) {
    static const char *const standard[] = {"_Znw", "_Zna", "_Zdl", "_Zda"}; /* new and delete */
    for (size_t i = 0; i < COUNT_OF(standard); i++)
        if (text_starts_with(symbol, standard[i]))
            return false;
    return text_starts_with(symbol, "_Z") && *without_qualifiers(symbol) != 'S';
}

static int compare_symbols(const void *left, const void *right) {
    return strcmp(without_qualifiers(*(const char *const *)left),
                  without_qualifiers(*(const char *const *)right));
}

void overloads_init(struct overloads *overloads, const struct symbol_table *table) {
    *overloads = (struct overloads){0};
    array_each (function, &table->functions)
        if (!function->is_stub && overloads_are_told_apart(function->name))
            array_push(&overloads->symbols, function->name);
    array_sort(&overloads->symbols, compare_symbols);
}

/* Looks from `at` in one direction, for as long as the symbols have this name. */
static bool finds_other(const struct overloads *overloads, size_t at, int step, const char *name,
                        const char *signature) {
    struct buffer other = {0};
    bool is_found = false;
    for (size_t tries = 0; !is_found && tries < MAX_NEIGHBOURS && at < overloads->symbols.count;
         tries++, at += (size_t)step) {
        demangle(overloads->symbols.items[at], &other);
        if (strcmp(other.items, name) != 0)
            break;
        demangle_with_parameters(overloads->symbols.items[at], &other);
        is_found = strcmp(other.items, signature) != 0;
    }
    array_free(&other);
    return is_found;
}

void overloads_format(const struct overloads *overloads, const char *symbol, struct buffer *name) {
    demangle(symbol, name);
    if (!overloads_are_told_apart(symbol))
        return;
    struct buffer signature = {0};
    demangle_with_parameters(symbol, &signature);
    size_t at =
        array_count_leading(other, &overloads->symbols, compare_symbols(other, &symbol) < 0);
    if (finds_other(overloads, at, 1, name->items, signature.items) ||
        finds_other(overloads, at - 1, -1, name->items, signature.items)) {
        name->count = 0;
        buffer_add(name, signature.items, signature.count);
    }
    array_free(&signature);
}
