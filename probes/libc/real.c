#include "probes/libc/real.h"

#include "probes/base/state.h"
#include "probes/libc/symbol_search.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <stddef.h>

struct real_functions real;
struct code_range real_libc_code;

/* One string, because every process would have to relocate an array of pointers. */
#define NAME_OF(...) NAME_AND_VERSION(__VA_ARGS__, , )
#define NAME_AND_VERSION(name, version, ...) #name "\0" version "\0"
static const char names[] = EAGER_FUNCTIONS(NAME_OF) LAZY_FUNCTIONS(NAME_OF);

static bool is_glibc(const char *path) {
    return strstr(path, "/libc.so") || strstr(path, "/libpthread.so") || strstr(path, "/librt.so");
}

static void *look_up(const char *name, const char *version) {
    void *function = dlsym(RTLD_NEXT, name);
    if (!function)
        dlerror();
    Dl_info found;
    char label[sizeof "GLIBC_2.10.10"] = "GLIBC_";
    /* Before glibc 2.36 dlsym gave libc's oldest version. Another library's hook has only one. */
    if (HAS_OLD_SYMBOL_VERSIONS && *version && strverscmp(gnu_get_libc_version(), "2.36") < 0 &&
        dladdr(function, &found) && is_glibc(found.dli_fname))
        return dlvsym(RTLD_NEXT, name, strncat(label, version, sizeof "2.10.10" - 1)) ?: function;
    return function;
}

static bool is_eager(size_t offset) {
    return offset < offsetof(struct real_functions, lazy_start);
}

void real_resolve(void) {
    int saved_errno = errno;
    bool was_in_own_call = self.in_own_call, is_lazy = symbol_search_is_possible();
    self.in_own_call = true;
    const char *name = names;
    for (size_t offset = 0; *name && (!is_lazy || is_eager(offset)); offset += sizeof(void *)) {
        const char *version = name + strlen(name) + 1;
        void **function = (void **)((char *)&real + offset);
        if (!*function)
            *function = is_lazy ? symbol_search_next(name) : look_up(name, version);
        name = version + strlen(version) + 1;
    }
    self.in_own_call = was_in_own_call;
    errno = saved_errno;
}

void *real_find(void *function, const char *name) {
    void **place = function;
    if (is_eager((size_t)((char *)place - (char *)&real)) || !(*place = symbol_search_next(name)))
        real_resolve();
    return *place;
}

void real_find_libc(void) {
    kernel_read_clock = symbol_search_libc("clock_gettime") ?: (void *)clock_gettime;
    real_libc_code = code_range_of(gnu_get_libc_version);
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

struct code_range code_range_of(const void *address) {
    struct code_range range = {(uintptr_t)address, (uintptr_t)address};
    dl_iterate_phdr(find_range, &range);
    return range;
}
