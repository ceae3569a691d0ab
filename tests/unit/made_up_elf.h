/* ELF files put together in memory, for unit tests and fuzz targets. */
#pragma once

#include "core/elf/elf_file.h"

/* The address and the offset of the first section. One segment loads the whole file at 0. */
enum { MADE_UP_START = 0x100 };

struct made_up_section {
    const char *name;
    const void *bytes;
    size_t size;
    uint64_t flags;
    uint32_t link; /* The first section has index 1. */
};

static inline void made_up_align(struct buffer *image) {
    while (image->count % 8 || image->count < MADE_UP_START)
        buffer_add(image, "", 1);
}

static inline struct buffer made_up_elf(const struct made_up_section *sections, size_t count) {
    struct buffer image = {0}, names = {0};
    Elf64_Shdr headers[16] = {{0}};
    for (size_t i = 0; i <= count; i++) {
        struct made_up_section section =
            i < count ? sections[i] : (struct made_up_section){".shstrtab"};
        size_t name = names.count;
        buffer_add(&names, section.name, strlen(section.name) + 1);
        made_up_align(&image);
        size_t start = image.count;
        buffer_add(&image, i < count ? section.bytes : names.items,
                   i < count ? section.size : names.count);
        headers[i + 1] = (Elf64_Shdr){.sh_name = (uint32_t)name,
                                      .sh_type = i < count ? SHT_PROGBITS : SHT_STRTAB,
                                      .sh_flags = section.flags,
                                      .sh_addr = start,
                                      .sh_offset = start,
                                      .sh_size = image.count - start,
                                      .sh_link = section.link};
    }
    made_up_align(&image);
    Elf64_Ehdr header = {.e_ident = "\177ELF\2\1\1",
                         .e_type = ET_DYN,
                         .e_version = EV_CURRENT,
                         .e_phoff = sizeof header,
                         .e_phnum = 1,
                         .e_shoff = image.count,
                         .e_shentsize = sizeof *headers,
                         .e_shnum = (uint16_t)(count + 2),
                         .e_shstrndx = (uint16_t)(count + 1)};
    buffer_add(&image, headers, header.e_shnum * sizeof *headers);
    Elf64_Phdr load = {PT_LOAD, PF_R | PF_X, .p_filesz = image.count, .p_memsz = image.count};
    memcpy(image.items, &header, sizeof header);
    memcpy(image.items + sizeof header, &load, sizeof load);
    array_free(&names);
    return image;
}
