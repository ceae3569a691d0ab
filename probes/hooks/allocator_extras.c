/* Hooks on the functions that jemalloc and tcmalloc add. Programs test for these symbols to detect
 * the allocator, so they are not exported. Where it is in use, callers' GOT entries are patched. */
#include "probes/hooks/allocator.h"
#include "probes/libc/dynamic_section.h"
#include "probes/libc/real.h"
#include "probes/record/heap.h"
#include "probes/record/lock_lives.h"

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

static void *hook_for(const char *name) {
    if (strncmp(name, "tc_", 3) == 0 ? tc_malloc != real.malloc : !malloc_owns_code(mallocx))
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

static void redirect(const struct linkage *linkage, int table, int size) {
    const ElfW(Rela) *relocations = dynamic_table(&linkage->object, table);
    const ElfW(Sym) *symbols = dynamic_table(&linkage->object, DT_SYMTAB);
    const char *names = dynamic_table(&linkage->object, DT_STRTAB);
    size_t count = dynamic_value(&linkage->object, size) / sizeof *relocations;
    for (size_t i = 0; i < count; i++) {
        uint64_t type = ELF64_R_TYPE(relocations[i].r_info);
        if (type != RELOCATION_CALL && type != RELOCATION_POINTER)
            continue;
        void *hook = hook_for(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name);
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
    redirect(&linkage, DT_JMPREL, DT_PLTRELSZ);
    redirect(&linkage, DT_RELA, DT_RELASZ);
    return 0;
}

void allocator_extras_install(void) {
    if (malloc_owns_code(mallocx) || malloc_owns_code(tc_malloc))
        dl_iterate_phdr(redirect_object, NULL);
}
