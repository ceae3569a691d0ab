#include "core/elf/demangle.h"

#include "core/model/names.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdbool.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

enum { MAX_SYMBOL_BYTES = 16384 };

/* The length up to any numbers at the end, such as ".0.1234". */
static size_t without_numbers(const char *symbol, size_t length) {
    for (size_t at = length;
         at && (isdigit((unsigned char)symbol[at - 1]) || symbol[at - 1] == '.');)
        if (symbol[--at] == '.')
            length = at;
    return length;
}

/* Only at the end: Rust's and Go's symbols have dots between the parts of their names. */
static size_t without_suffixes(const char *symbol, size_t length) {
    static const struct {
        const char *text;
        bool needs_number;
    } suffixes[] = {{".cold"},       {".localalias"},      {".part", true},
                    {".isra", true}, {".constprop", true}, {".lto_priv", true},
                    {".llvm", true}, {".__uniq", true}};
    for (size_t before = 0; before != length;) {
        size_t end = without_numbers(symbol, before = length);
        for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
            size_t size = strlen(suffixes[i].text);
            if (end > size && memcmp(symbol + end - size, suffixes[i].text, size) == 0 &&
                (end < before || !suffixes[i].needs_number))
                length = end - size;
        }
    }
    return length;
}

struct output {
    struct buffer *text;
    jmp_buf when_full;
};

/* A symbol refers back to its own parts, so a short one can stand for gigabytes. */
static void add_text(const char *chunk, size_t size, void *context) {
    struct output *output = context;
    buffer_add(output->text, chunk, size);
    if (output->text->count > NAME_MAX_BYTES)
        longjmp(output->when_full, 1);
}

static bool run_demangler(const char *symbol, int options, struct buffer *plain) {
    struct output output = {plain};
    if (setjmp(output.when_full))
        return true;
    /* Rust first, since its older symbols are valid C++ too. */
    if (rust_demangle_callback(symbol, DMGL_ANSI, add_text, &output))
        return true;
    plain->count = 0;
    /* Its recursion limit refuses any symbol of over 1 KiB. MAX_SYMBOL_BYTES bounds the stack
     * instead. */
    return cplus_demangle_v3_callback(symbol, options | DMGL_NO_RECURSE_LIMIT, add_text, &output);
}

static void demangle_as(const char *symbol, int options, struct buffer *name) {
    size_t length = strnlen(symbol, MAX_SYMBOL_BYTES);
    const char *version = memmem(symbol, length, "@", 1);
    name->count = 0;
    buffer_add(name, symbol,
               without_suffixes(symbol,
                                version && version > symbol ? (size_t)(version - symbol) : length));
    if (name->items[0] != '_' || (name->items[1] != 'Z' && name->items[1] != 'R'))
        return;
    struct buffer plain = {0};
    if (run_demangler(name->items, options, &plain)) {
        name->count = 0;
        buffer_add(name, plain.items, plain.count);
    }
    array_free(&plain);
}

void demangle(const char *symbol, struct buffer *name) {
    demangle_as(symbol, DMGL_ANSI, name);
}

void demangle_with_parameters(const char *symbol, struct buffer *name) {
    demangle_as(symbol, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP, name);
}
