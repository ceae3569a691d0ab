/* Replaces its own code by an anonymous copy, as huge-page loaders do, and waits in main;moved. */
#include "shapes.h"

#include <link.h>
#include <sys/mman.h>

static int move_code(struct dl_phdr_info *program, size_t size, void *unused) {
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &program->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        size_t start = program->dlpi_addr + segment->p_vaddr,
               bytes = segment->p_memsz + start % getpagesize();
        void *code = (void *)(start - start % getpagesize());
        void *copy = mmap(NULL, bytes, PROT_WRITE | PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(copy != MAP_FAILED, "mmap: %m");
        memcpy(copy, code, bytes);
        CHECK(mprotect(copy, bytes, PROT_READ | PROT_EXEC) == 0, "mprotect: %m");
        CHECK(mremap(copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, code) == code,
              "mremap: %m");
    }
    return 1;
}

KEEP_NAME static void moved(void) {
    stand_by();
    KEEP(0);
}

int main(void) {
    dl_iterate_phdr(move_code, NULL);
    moved();
    KEEP(0);
    return 0;
}
