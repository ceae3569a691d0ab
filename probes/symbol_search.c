#include "probes/symbol_search.h"

#include <link.h>
#include <stddef.h>
#include <stdint.h>

enum { VERSION_HIDDEN = 0x8000 };

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    ElfW(Addr) filter[];
};

static const void *table_of(const struct link_map *object, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        /* The loader has relocated the address, unless the section is read-only. */
        if (entry->d_tag == tag)
            return (const void *)(entry->d_un.d_ptr +
                                  (entry->d_un.d_ptr < object->l_addr ? object->l_addr : 0));
    return NULL;
}

/* The loader lists objects in the order of its search, and itself after libc. What follows it may
 * be unloaded at any time, so is never reached. */
static bool is_loader(const struct link_map *object) {
    return object->l_addr == _r_debug.r_ldbase;
}

static const struct link_map *first_after_us(void) {
    for (const struct link_map *object = _r_debug.r_map; object && !is_loader(object);
         object = object->l_next)
        if (object->l_ld == _DYNAMIC)
            return object->l_next;
    return NULL;
}

/* Not strcmp, which a sanitizer that has yet to start may stand in for. */
static bool is_same(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

static void *find_in(const struct link_map *object, const char *name, uint32_t hash) {
    const struct gnu_hash *table = table_of(object, DT_GNU_HASH);
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words),
                   *hashes = buckets + table->bucket_count;
    for (uint32_t i = buckets[hash % table->bucket_count]; i; i++) {
        uint32_t known = hashes[i - table->first_symbol]; /* Its low bit ends the chain. */
        if ((known | 1) == (hash | 1)) {
            const ElfW(Sym) *symbol = (const ElfW(Sym) *)table_of(object, DT_SYMTAB) + i;
            const ElfW(Versym) *versions = table_of(object, DT_VERSYM);
            void *address = (void *)(object->l_addr + symbol->st_value);
            if (symbol->st_shndx != SHN_UNDEF && !(versions && (versions[i] & VERSION_HIDDEN)) &&
                is_same((const char *)table_of(object, DT_STRTAB) + symbol->st_name, name))
                return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC
                           ? ((void *(*)(void))address)()
                           : address;
        }
        if (known & 1)
            break;
    }
    return NULL;
}

void *symbol_search_next(const char *name) {
    uint32_t hash = 5381;
    void *found = NULL;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    for (const struct link_map *object = first_after_us();
         !found && object && !is_loader(object) && table_of(object, DT_GNU_HASH);
         object = object->l_next)
        found = find_in(object, name, hash);
    return found;
}

bool symbol_search_is_possible(void) {
    const struct link_map *object = first_after_us();
    while (object && !is_loader(object) && table_of(object, DT_GNU_HASH))
        object = object->l_next;
    return object && is_loader(object) && symbol_search_next("gnu_get_libc_version");
}
