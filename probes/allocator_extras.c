/* Hooks on the entry points that jemalloc and tcmalloc add. Exporting them would tell every program
 * that tests for them that the allocator is there, so instead the calls that the program and its
 * libraries make are redirected, and only where it really is. */
#include "probes/heap.h"
#include "probes/next.h"

#include <link.h>

#define WEAK __attribute__((weak))
WEAK void *mallocx(size_t size, int flags);
WEAK void *rallocx(void *block, size_t size, int flags);
WEAK void dallocx(void *block, int flags);
WEAK void sdallocx(void *block, size_t size, int flags);
WEAK void *tc_malloc(size_t size);

/* Our hooks in cxx_new.c. */
typedef void *new_function(size_t size, size_t second, size_t third);
new_function _Znwm, _Znam, _ZnwmRKSt9nothrow_t, _ZnamRKSt9nothrow_t;

static void *hook_mallocx(size_t size, int flags) {
    return heap_skips(size) ? mallocx(size, flags) : heap_sampled(mallocx(size, flags), size);
}

static void *hook_rallocx(void *block, size_t size, int flags) {
    struct heap_release release =
        heap_may_track(block) ? heap_begin_release(block) : (struct heap_release){0};
    void *moved = rallocx(block, size, flags);
    heap_end_release(release, block, moved);
    return heap_skips(size) ? moved : heap_sampled(moved, size);
}

static void hook_dallocx(void *block, int flags) {
    if (heap_may_track(block))
        heap_freeing(block);
    dallocx(block, flags);
}

static void hook_sdallocx(void *block, size_t size, int flags) {
    if (heap_may_track(block))
        heap_freeing(block);
    sdallocx(block, size, flags);
}

/* tcmalloc's are other names for the standard ones, which we hook already. */
static void *hook_for_tcmalloc(const char *name) {
    const struct {
        const char *name;
        void *hook;
    } hooks[] = {
        {"malloc", malloc},
        {"calloc", calloc},
        {"realloc", realloc},
        {"memalign", memalign},
        {"valloc", valloc},
        {"pvalloc", pvalloc},
        {"free", free},
        {"cfree", free},
        {"free_sized", free},
        {"posix_memalign", posix_memalign},
        {"new", _Znwm},
        {"newarray", _Znam},
        {"new_nothrow", _ZnwmRKSt9nothrow_t},
        {"newarray_nothrow", _ZnamRKSt9nothrow_t},
    };
    for (size_t i = 0; i < LENGTH_OF(hooks); i++)
        if (strcmp(name, hooks[i].name) == 0)
            return hooks[i].hook;
    return strncmp(name, "delete", 6) == 0 ? free : NULL;
}

static void *hook_for(const char *name) {
    if (strncmp(name, "tc_", 3) == 0)
        return tc_malloc == next.malloc ? hook_for_tcmalloc(name + 3) : NULL;
    if (!malloc_owns_code(mallocx))
        return NULL;
    return strcmp(name, "mallocx") == 0    ? (void *)hook_mallocx
           : strcmp(name, "rallocx") == 0  ? (void *)hook_rallocx
           : strcmp(name, "dallocx") == 0  ? (void *)hook_dallocx
           : strcmp(name, "sdallocx") == 0 ? (void *)hook_sdallocx
                                           : NULL;
}

struct linkage {
    uintptr_t bias, protected_start, protected_limit;
    uintptr_t entries[DT_NUM];
};

static void redirect(const struct linkage *linkage, int table, int size) {
    const ElfW(Rela) *relocations = (const ElfW(Rela) *)linkage->entries[table];
    const ElfW(Sym) *symbols = (const ElfW(Sym) *)linkage->entries[DT_SYMTAB];
    for (size_t i = 0; i < linkage->entries[size] / sizeof *relocations; i++) {
        uint64_t type = ELF64_R_TYPE(relocations[i].r_info);
        if (type != RELOCATION_CALL && type != RELOCATION_POINTER)
            continue;
        const char *name = (const char *)linkage->entries[DT_STRTAB] +
                           symbols[ELF64_R_SYM(relocations[i].r_info)].st_name;
        void *hook = hook_for(name);
        uintptr_t place = linkage->bias + relocations[i].r_offset,
                  page = place & ~(uintptr_t)(PAGE_BYTES - 1);
        bool is_protected = place >= linkage->protected_start && place < linkage->protected_limit;
        if (!hook ||
            (is_protected && kernel(SYS_mprotect, page, PAGE_BYTES, PROT_READ | PROT_WRITE) != 0))
            continue;
        *(void **)place = hook;
        if (is_protected)
            kernel(SYS_mprotect, page, PAGE_BYTES, PROT_READ);
    }
}

static int redirect_object(struct dl_phdr_info *object, size_t size, void *context) {
    struct linkage linkage = {.bias = object->dlpi_addr};
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = linkage.bias + segment->p_vaddr;
        struct code_range range = {start, start + segment->p_memsz};
        if (segment->p_type == PT_LOAD &&
            (code_range_holds(range, next.malloc) || code_range_holds(range, hook_for)))
            return 0;
        if (segment->p_type == PT_GNU_RELRO) {
            linkage.protected_start = start & ~(uintptr_t)(PAGE_BYTES - 1);
            linkage.protected_limit = range.limit & ~(uintptr_t)(PAGE_BYTES - 1);
        }
        /* The loader has made the addresses absolute only where the table is writable. */
        if (segment->p_type == PT_DYNAMIC && (segment->p_flags & PF_W))
            for (const ElfW(Dyn) *entry = (const ElfW(Dyn) *)start; entry->d_tag != DT_NULL;
                 entry++)
                if (entry->d_tag > 0 && entry->d_tag < DT_NUM)
                    linkage.entries[entry->d_tag] = entry->d_un.d_ptr;
    }
    redirect(&linkage, DT_JMPREL, DT_PLTRELSZ);
    redirect(&linkage, DT_RELA, DT_RELASZ);
    return 0;
}

void allocator_extras_install(void) {
    if (malloc_owns_code(mallocx) || malloc_owns_code(tc_malloc))
        dl_iterate_phdr(redirect_object, NULL);
}
