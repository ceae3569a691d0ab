/* Sections that are compressed with zstd, which libelf reads only from 0.189 on, if built to. */
#pragma once

#include "core/elf/elf_file.h"

bool zstd_section_is_packed(const struct elf_section *section);
/* Adds its contents; false if it is broken or over `limit` bytes, or libzstd is missing. */
bool zstd_section_unpack(const struct elf_section *section, size_t limit, struct buffer *contents);
/* Opens a copy of the file's debug sections with those unpacked; -1 if it has none. */
int zstd_sections_open_unpacked(const struct elf_file *file);
