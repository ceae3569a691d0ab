/* Hooks on the functions that jemalloc, tcmalloc and mimalloc add. Programs test for these symbols
 * to detect the allocator, so they are not exported. Where it is in use, callers' GOT entries are
 * patched. */
#include "probes/hooks/allocator.h"
#include "probes/libc/dynamic_section.h"
#include "probes/libc/real.h"
#include "probes/libc/symbol_search.h"
#include "probes/record/heap.h"

#include "probes/record/lock_lives.h"
#include <gnu/libc-version.h>

#define WEAK __attribute__((weak))
WEAK void *mallocx(size_t size, int flags);
WEAK void *rallocx(void *block, size_t size, int flags);
WEAK void dallocx(void *block, int flags);
WEAK void sdallocx(void *block, size_t size, int flags);
WEAK void *tc_malloc(size_t size);
WEAK void *mi_malloc(size_t size);
WEAK void *mi_new_n(size_t count, size_t size);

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

static void before_free(const void *block) {
    if (!heap_may_track(block))
        return;
    lock_lives_end_in_block(block);
    heap_freeing(block);
}

static void hook_dallocx(void *block, int flags) {
    before_free(block);
    dallocx(block, flags);
}

static void hook_sdallocx(void *block, size_t size, int flags) {
    before_free(block);
    sdallocx(block, size, flags);
}

static void *hook_mi_zalloc(size_t size) {
    return calloc(1, size);
}

static void *hook_mi_mallocn(size_t count, size_t size) {
    return reallocarray(NULL, count, size);
}

static void *hook_mi_malloc_aligned(size_t size, size_t alignment) {
    return memalign(alignment, size);
}

/* Where the product overflows, mi_new_n does not return. */
static void *hook_mi_new_n(size_t count, size_t size) {
    return heap_skips(count * size) ? mi_new_n(count, size)
                                    : heap_sampled(mi_new_n(count, size), count * size);
}

static void *hook_mi_new(size_t size) {
    return hook_mi_new_n(1, size);
}

static bool has_any(const char *name, const char *words) {
    for (; *words; words += strlen(words) + 1)
        if (strstr(name, words))
            return true;
    return false;
}

/* Whether a function that has no hook is the allocator's, and by its name gives or takes blocks. */
static bool is_unseen_entry(const char *name) {
    bool has_prefix = name[0] && name[1] && name[2] == '_';
    return has_any(name, has_prefix ? "alloc\0new\0dup\0free\0" : "malloc\0") &&
           strcmp(name, "malloc") != 0 &&
           !has_any(name, "size\0stat\0info\0trim\0hook\0smallocx\0san_\0") &&
           symbol_search_is_possible() && malloc_owns_code(symbol_search_next(name));
}

/* Each function that the hooks call must be the allocator's own. Where a program at a fixed address
 * takes a function's address, that is a PLT stub, which would lead back to the hook. */
static bool may_patch(const char *name) {
    if (strncmp(name, "tc_", 3) == 0)
        return tc_malloc == real.malloc;
    if (strncmp(name, "mi_", 3) == 0)
        return malloc_owns_code(mi_malloc) && malloc_owns_code(mi_new_n);
    return malloc_owns_code(mallocx) && malloc_owns_code(rallocx) && malloc_owns_code(dallocx) &&
           malloc_owns_code(sdallocx);
}

static void *hook_for(const char *name) {
    if (!may_patch(name))
        return NULL;
#define MATCH(patched, hook)                               \
    if (*name == *#patched && strcmp(name, #patched) == 0) \
        return (void *)(hook);
    PATCHED_FUNCTIONS(MATCH)
    return NULL;
}

struct linkage {
    struct link_map object;                     /* Only its base and its dynamic section. */
    uintptr_t protected_start, protected_limit; /* The RELRO pages. */
};

static void redirect(const struct linkage *linkage, int table, int size, bool *misses_some) {
    const ElfW(Rela) *relocations = dynamic_table(&linkage->object, table);
    const ElfW(Sym) *symbols = dynamic_table(&linkage->object, DT_SYMTAB);
    const char *names = dynamic_table(&linkage->object, DT_STRTAB);
    size_t count = dynamic_value(&linkage->object, size) / sizeof *relocations;
    for (size_t i = 0; i < count; i++) {
        uint64_t type = ELF64_R_TYPE(relocations[i].r_info);
        if (type != RELOCATION_CALL && type != RELOCATION_POINTER)
            continue;
        const char *name = names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name;
        void *hook = hook_for(name);
        *misses_some |= !hook && is_unseen_entry(name);
        uintptr_t place = linkage->object.l_addr + relocations[i].r_offset,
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
    struct linkage linkage = {.object.l_addr = object->dlpi_addr};
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        struct code_range range = {start, start + segment->p_memsz};
        if (segment->p_type == PT_LOAD &&
            (code_range_holds(range, real.malloc) || code_range_holds(range, hook_for)))
            return 0;
        if (segment->p_type == PT_GNU_RELRO) {
            linkage.protected_start = start & ~(uintptr_t)(PAGE_BYTES - 1);
            linkage.protected_limit = range.limit & ~(uintptr_t)(PAGE_BYTES - 1);
        }
        if (segment->p_type == PT_DYNAMIC)
            linkage.object.l_ld = (ElfW(Dyn) *)start;
    }
    redirect(&linkage, DT_JMPREL, DT_PLTRELSZ, context);
    redirect(&linkage, DT_RELA, DT_RELASZ, context);
    return 0;
}

bool allocator_extras_install(void) {
    bool misses_some = false;
    if (!malloc_owns_code(gnu_get_libc_version))
        dl_iterate_phdr(redirect_object, &misses_some);
    return !misses_some;
}
