#include "probes/next.h"

#include "probes/state.h"
#include "probes/symbol_search.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <stddef.h>

struct next_functions next;
SPARSE struct image image;
__thread struct local self;
_Atomic bool muted, is_counter_banned, kernel_is_barred;
_Atomic int kernel_calls_under_way;

/* Run together rather than an array of pointers, which every process would have to relocate. */
#define SPELL(name, version) #name "\0" version "\0"
static const char spellings[] = NEXT_FUNCTIONS(SPELL);

static void *look_up(const char *name, const char *version) {
    void *function = dlsym(RTLD_NEXT, name);
    Dl_info found;
    /* Before glibc 2.36 dlsym gave libc's oldest version. Another library's hook has only one. */
    if (*version && strverscmp(gnu_get_libc_version(), "2.36") < 0 && dladdr(function, &found) &&
        strstr(found.dli_fname, "/libc.so"))
        return dlvsym(RTLD_NEXT, name, version) ?: function;
    return function;
}

static bool is_needed_at_once(size_t offset) {
    return offset <= offsetof(struct next_functions, LAST_EAGER_FUNCTION);
}

void next_resolve(void) {
    int saved_errno = errno;
    bool was_busy = self.is_busy, is_lazy = symbol_search_is_possible();
    self.is_busy = true;
    const char *name = spellings;
    for (size_t offset = 0; *name && (!is_lazy || is_needed_at_once(offset));
         offset += sizeof(void *)) {
        const char *version = name + strlen(name) + 1;
        void **function = (void **)((char *)&next + offset);
        if (!*function)
            *function = is_lazy ? symbol_search_next(name) : look_up(name, version);
        name = version + strlen(version) + 1;
    }
    self.is_busy = was_busy;
    errno = saved_errno;
}

void *next_find(void *function, const char *name) {
    void **place = function;
    if (is_needed_at_once((size_t)((char *)place - (char *)&next)) ||
        !(*place = symbol_search_next(name)))
        next_resolve();
    return *place;
}

static int find_range(struct dl_phdr_info *object, size_t size, void *context) {
    struct code_range *range = context;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && range->start - start < segment->p_memsz) {
            *range = (struct code_range){start, start + segment->p_memsz};
            return 1;
        }
    }
    return 0;
}

struct code_range next_code_range(const void *address) {
    struct code_range range = {(uintptr_t)address, (uintptr_t)address};
    dl_iterate_phdr(find_range, &range);
    return range;
}
