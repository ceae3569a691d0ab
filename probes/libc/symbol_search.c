#include "probes/libc/symbol_search.h"

#include "probes/libc/dynamic_section.h"

#include <stddef.h>

enum { VERSION_HIDDEN = 0x8000 };

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    ElfW(Addr) filter[];
};

/* The list of objects is in search order, with the loader after libc. Objects after the loader may
 * be unloaded at any time, so the search stops there. */
static bool is_loader(const struct link_map *object) {
    return object->l_addr == _r_debug.r_ldbase;
}

/* Not strcmp, which a sanitizer may intercept before it has started. */
static bool is_same(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

/* It follows the program, and on arm64 it has no GNU hash. */
static const struct link_map *past_vdso(const struct link_map *object) {
    return object && is_same(object->l_name, "linux-vdso.so.1") ? object->l_next : object;
}

static const struct link_map *first_after_us(void) {
    for (const struct link_map *object = _r_debug.r_map; object && !is_loader(object);
         object = object->l_next)
        if (object->l_ld == _DYNAMIC)
            return past_vdso(object->l_next);
    return NULL;
}

static const ElfW(Sym) * symbol_in(const struct link_map *object, const char *name, uint32_t hash) {
    const struct gnu_hash *table = dynamic_table(object, DT_GNU_HASH);
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words),
                   *hashes = buckets + table->bucket_count;
    for (uint32_t i = buckets[hash % table->bucket_count]; i; i++) {
        uint32_t known = hashes[i - table->first_symbol]; /* Its low bit ends the chain. */
        if ((known | 1) == (hash | 1)) {
            const ElfW(Sym) *symbol = (const ElfW(Sym) *)dynamic_table(object, DT_SYMTAB) + i;
            const ElfW(Versym) *versions = dynamic_table(object, DT_VERSYM);
            if (symbol->st_shndx != SHN_UNDEF && !(versions && (versions[i] & VERSION_HIDDEN)) &&
                is_same((const char *)dynamic_table(object, DT_STRTAB) + symbol->st_name, name))
                return symbol;
        }
        if (known & 1)
            break;
    }
    return NULL;
}

static void *find_in(const struct link_map *object, const char *name, uint32_t hash) {
    const ElfW(Sym) *symbol = symbol_in(object, name, hash);
    if (!symbol)
        return NULL;
    void *address = (void *)(object->l_addr + symbol->st_value);
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : address;
}

static uint32_t hash_of(const char *name) {
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    return hash;
}

const ElfW(Sym) * symbol_search_entry(const struct link_map *object, const char *name) {
    return dynamic_table(object, DT_GNU_HASH) ? symbol_in(object, name, hash_of(name)) : NULL;
}

const struct link_map *symbol_search_libc_object(void) {
    static const char only_in_libc[] = "gnu_get_libc_version";
    for (const struct link_map *object = first_after_us(); object && !is_loader(object);
         object = object->l_next)
        if (symbol_search_entry(object, only_in_libc))
            return object;
    return NULL;
}

void *symbol_search_libc(const char *name) {
    const struct link_map *libc = symbol_search_libc_object();
    return libc ? find_in(libc, name, hash_of(name)) : NULL;
}

void *symbol_search_next(const char *name) {
    uint32_t hash = hash_of(name);
    void *found = NULL;
    for (const struct link_map *object = first_after_us();
         !found && object && !is_loader(object) && dynamic_table(object, DT_GNU_HASH);
         object = object->l_next)
        found = find_in(object, name, hash);
    return found;
}

bool symbol_search_is_possible(void) {
    const struct link_map *object = first_after_us();
    while (object && !is_loader(object) && dynamic_table(object, DT_GNU_HASH))
        object = object->l_next;
    /* Before glibc 2.34 these are each in a library of its own, which may follow the loader. */
    return object && is_loader(object) && symbol_search_next("gnu_get_libc_version") &&
           symbol_search_next("pthread_create") && symbol_search_next("timer_create") &&
           symbol_search_next("dlclose") && symbol_search_next("gai_suspend");
}
