#include "core/elf/zstd_sections.h"

#include <dlfcn.h>

enum { COMPRESSION_ZSTD = 2 }; /* ELFCOMPRESS_ZSTD, which glibc has from 2.37 on. */

#define MAX_COPY_BYTES ((size_t)2 << 30)

static Elf64_Chdr compression_of(const struct elf_section *section) {
    Elf64_Chdr header = {0};
    if ((section->header.sh_flags & SHF_COMPRESSED) && section->header.sh_size > sizeof header)
        memcpy(&header, section->bytes, sizeof header);
    return header;
}

bool zstd_section_is_packed(const struct elf_section *section) {
    return compression_of(section).ch_type == COMPRESSION_ZSTD;
}

bool zstd_section_unpack(const struct elf_section *section, size_t limit, struct buffer *contents) {
    /* Loaded only now, since few files need it. */
    void *library = dlopen("libzstd.so.1", RTLD_NOW);
    size_t (*decompress)(void *, size_t, const void *, size_t) =
        library ? dlsym(library, "ZSTD_decompress") : NULL;
    Elf64_Chdr header = compression_of(section);
    if (!decompress || !header.ch_size || header.ch_size > limit)
        return false;
    void *plain = memory_zeroed(header.ch_size, 1);
    bool is_whole = decompress(plain, header.ch_size, section->bytes + sizeof header,
                               section->header.sh_size - sizeof header) == header.ch_size;
    if (is_whole)
        buffer_add(contents, plain, header.ch_size);
    free(plain);
    return is_whole;
}

static void align(struct buffer *image) {
    buffer_add(image, &(uint64_t){0}, -image->count % sizeof(uint64_t));
}

/* Returns the section's header in the copy. What is loaded, or cannot be unpacked, is left out. */
static Elf64_Shdr copy_section(const struct elf_section *section, struct buffer *image) {
    Elf64_Shdr header = section->header;
    align(image);
    header.sh_offset = image->count;
    size_t room = image->count < MAX_COPY_BYTES ? MAX_COPY_BYTES - image->count : 0;
    if (zstd_section_is_packed(section)) {
        zstd_section_unpack(section, room, image);
        header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    } else if (section->bytes && !(header.sh_flags & SHF_ALLOC) && header.sh_size <= room) {
        buffer_add(image, section->bytes, header.sh_size);
    }
    header.sh_size = image->count - header.sh_offset;
    if (!header.sh_size && header.sh_type != SHT_NULL)
        header.sh_type = SHT_NOBITS;
    return header;
}

int zstd_sections_open_unpacked(const struct elf_file *file) {
    Elf64_Ehdr header;
    if (!gelf_getehdr(file->elf, &header))
        return -1;
    bool has_any = false;
    for (size_t i = 0; i < header.e_shnum && !has_any; i++) {
        struct elf_section section = elf_file_section_at(file, i);
        has_any = zstd_section_is_packed(&section);
    }
    if (!has_any)
        return -1;
    struct buffer image = {0}, table = {0};
    buffer_add(&image, &header, sizeof header);
    for (size_t i = 0; i < header.e_shnum; i++) {
        struct elf_section section = elf_file_section_at(file, i);
        Elf64_Shdr copied = copy_section(&section, &image);
        buffer_add(&table, &copied, sizeof copied);
    }
    align(&image);
    header.e_shoff = image.count;
    header.e_phoff = header.e_phnum = 0;
    memcpy(image.items, &header, sizeof header);
    buffer_add(&image, table.items, table.count);
    int fd = elf_file_open_copy(image.items, image.count);
    array_free(&image);
    array_free(&table);
    return fd;
}
