/* Finds what dlsym(RTLD_NEXT) would, in the hash tables of the objects that came with the program.
 * It takes no lock and calls nothing, so a hook can look its function up when it is first used,
 * even in a signal handler, and a short command pays for none that it does not use. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* False where we were loaded later, or an object after us has only the older kind of table. */
bool symbol_search_is_possible(void);
/* The default version; NULL where there is none. */
void *symbol_search_next(const char *name);
/* libc's own, whatever comes before it; NULL where we were loaded later. */
void *symbol_search_libc(const char *name);
const struct link_map *symbol_search_libc_object(void);
/* The object's own entry for the default version; NULL where there is none. */
const ElfW(Sym) * symbol_search_entry(const struct link_map *object, const char *name);
