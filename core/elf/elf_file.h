/* An ELF file mapped for reading. Its contents are not trusted: every access is bounded. */
#pragma once

#include "core/base/buffer.h"

#include <gelf.h>
#include <stdbool.h>

enum { BUILD_ID_TEXT_BYTES = 80 };

struct elf_file {
    const uint8_t *bytes; /* NULL when closed. */
    size_t size;
    Elf *elf; /* For sections; NULL where libelf refuses the file. */
    ARRAY(Elf64_Phdr) segments;
    uint64_t entry;
    char build_id[BUILD_ID_TEXT_BYTES]; /* In hex; empty for none. */
};

/* Makes a file that shrinks while it is mapped read as zeroes, where it would raise SIGBUS. */
void elf_file_guard_process(void);

/* Opens a regular file, and never a device or a pipe that a host's path may lead to. */
int elf_file_open_path(const char *path);
int elf_file_open_copy(const void *bytes, size_t size);
/* The descriptor is not kept, and may be -1. On failure the file is closed, and reads as empty. */
bool elf_file_map(struct elf_file *file, int fd);
void elf_file_close(struct elf_file *file);

/* The bytes that load at an address; NULL unless all `size` of them are in the file. */
const void *elf_file_at(const struct elf_file *file, uint64_t address, uint64_t size);
/* Copies from there, and gives zeroes and false otherwise. */
bool elf_file_read(const struct elf_file *file, uint64_t address, void *bytes, size_t size);
const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);

struct elf_section {
    const uint8_t *bytes; /* NULL where it is missing, empty, or outside the file. */
    GElf_Shdr header;
    Elf_Scn *handle;
};

struct elf_section elf_file_section(const struct elf_file *file, const char *name);
struct elf_section elf_file_section_at(const struct elf_file *file, size_t index);
/* Adds a section's contents, decompressed; false if it is missing, broken or over `limit` bytes. */
bool elf_file_unpack_section(const struct elf_file *file, const char *name, size_t limit,
                             struct buffer *contents);
void elf_file_spell_build_id(char text[BUILD_ID_TEXT_BYTES], const uint8_t *bytes, size_t size);
