/* Finds the separate file that holds a binary's debug information. */
#pragma once

#include "core/symbols/elf_file.h"

/* Looks by build id and by debuglink, under `root` (a process's view of the files) and then in our
 * own. Only a file that provably belongs to this one counts. Returns a descriptor, or -1. */
int debug_file_find(const struct elf_file *file, const char *root, const char *path);

/* Whether the user has set DEBUGINFOD_URLS. Nothing is ever fetched otherwise. */
bool debug_file_may_download(void);
/* May take long. Returns a descriptor, or -1. */
int debug_file_download(const char *build_id);

/* Unpacks .gnu_debugdata, a small ELF file of symbols. Returns a descriptor, or -1. */
int debug_file_unpack_mini(const struct elf_file *file);
