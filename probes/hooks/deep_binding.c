#include "probes/hooks/deep_binding.h"

#include "probes/base/state.h"
#include "probes/libc/dynamic_section.h"
#include "probes/libc/real.h"
#include "probes/libc/symbol_search.h"

extern const ElfW(Ehdr) __ehdr_start HIDDEN;

/* The segment that holds libc's symbols. NULL unless it is only readable: other threads could not
 * run code in it while it is writable. */
static const ElfW(Phdr) * segment_of_symbols(const struct link_map *libc) {
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)libc->l_addr;
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(libc->l_addr + header->e_phoff);
    uintptr_t symbols = (uintptr_t)dynamic_table(libc, DT_SYMTAB) - libc->l_addr;
    for (size_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && symbols - segments[i].p_vaddr < segments[i].p_memsz)
            return segments[i].p_flags == PF_R ? &segments[i] : NULL;
    return NULL;
}

/* Only where the hook leads straight to libc. Another library between the two may look the
 * function up later, and would then call the hook that called it. */
static void redirect(const struct link_map *libc, const char *name, const void *real_function) {
    const struct link_map ours = {.l_addr = (uintptr_t)&__ehdr_start, .l_ld = _DYNAMIC};
    const ElfW(Sym) *hook = symbol_search_entry(&ours, name);
    ElfW(Sym) *symbol = (ElfW(Sym) *)symbol_search_entry(libc, name);
    if (hook && symbol && libc->l_addr + symbol->st_value == (uintptr_t)real_function)
        __atomic_store_n(&symbol->st_value, ours.l_addr + hook->st_value - libc->l_addr,
                         __ATOMIC_RELAXED);
}

void deep_binding_redirect(void) {
    static _Atomic bool is_done;
    if (is_done || !image.pid || probes_disabled || atomic_exchange(&is_done, true))
        return;
    const struct link_map *libc = symbol_search_libc_object();
    if (!libc || !libc->l_addr || !code_range_holds(real_libc_code, real.malloc))
        return;
    const ElfW(Phdr) *segment = segment_of_symbols(libc);
    if (!segment)
        return;
    uintptr_t start = (libc->l_addr + segment->p_vaddr) & ~(uintptr_t)(PAGE_BYTES - 1);
    size_t size = libc->l_addr + segment->p_vaddr + segment->p_memsz - start;
    if (kernel(SYS_mprotect, start, size, PROT_READ | PROT_WRITE) != 0)
        return;
        /* REAL also finds a lazy hook's function while libc's symbol still leads to it. */
#define REDIRECT(name) redirect(libc, #name, REAL(name))
    REDIRECT(malloc);
    REDIRECT(free);
    REDIRECT(calloc);
    REDIRECT(realloc);
    REDIRECT(posix_memalign);
    REDIRECT(aligned_alloc);
    REDIRECT(memalign);
    REDIRECT(valloc);
    REDIRECT(pvalloc);
    REDIRECT(mmap);
    REDIRECT(munmap);
    REDIRECT(mremap);
    redirect(libc, "mmap64", real.mmap);
    kernel(SYS_mprotect, start, size, PROT_READ);
}
