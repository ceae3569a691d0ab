#include "core/symbols/demangle.h"

#include "core/base/numbers.h"

#include <ctype.h>
#include <stdbool.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

enum { MAX_SYMBOL_BYTES = 16384 };

static size_t without_suffixes(const char *symbol, size_t length) {
    static const char *const suffixes[] = {".cold",      ".part.", ".isra.",      ".constprop.",
                                           ".lto_priv.", ".llvm.", ".localalias", ".__uniq."};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t size = strlen(suffixes[i]);
        const char *found = memmem(symbol, length, suffixes[i], size);
        if (found && found > symbol && !isalpha((unsigned char)found[size]))
            length = (size_t)(found - symbol);
    }
    return length;
}

void demangle(const char *symbol, struct buffer *name) {
    size_t length = strnlen(symbol, MAX_SYMBOL_BYTES);
    const char *version = memmem(symbol, length, "@", 1);
    name->count = 0;
    buffer_add(name, symbol,
               without_suffixes(symbol,
                                version && version > symbol ? (size_t)(version - symbol) : length));
    if (name->items[0] != '_' || (name->items[1] != 'Z' && name->items[1] != 'R'))
        return;
    char *plain = cplus_demangle(name->items, DMGL_AUTO | DMGL_ANSI);
    if (plain) {
        name->count = 0;
        buffer_add_text(name, plain);
    }
    free(plain);
}
