/* Reads a loaded object's dynamic section, without the loader's lock. Safe in a signal handler. */
#pragma once

#include <link.h>

/* 0 where the section has no such entry. */
static inline uintptr_t dynamic_value(const struct link_map *object, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* NULL where there is none. The loader has added the object's base only in a writable section. */
static inline const void *dynamic_table(const struct link_map *object, ElfW(Sxword) tag) {
    uintptr_t address = dynamic_value(object, tag);
    return (const void *)(address && address < object->l_addr ? address + object->l_addr : address);
}
