/* Finds the separate file that holds a binary's debug information. */
#pragma once

#include "core/elf/elf_file.h"

struct debug_file {
    int fd;           /* -1 for none. */
    bool is_verified; /* If not, it is too large to checksum here: only the worker may use it. */
};

#define DEBUG_FILE_NONE ((struct debug_file){.fd = -1})

/* Looks by build id and by debuglink, under `root` (a process's view of the files) and then in our
 * own. */
struct debug_file debug_file_find(const struct elf_file *file, const char *root, const char *path);
/* Compares build ids, or else checksums all of `debug`. */
bool debug_file_matches(const struct elf_file *debug, const struct elf_file *file);

/* Whether the user has set DEBUGINFOD_URLS. Nothing is ever fetched otherwise. */
bool debug_file_may_download(void);
/* May take long. Returns a descriptor, or -1. */
int debug_file_download(const char *build_id);

/* Unpacks .gnu_debugdata, a small ELF file of symbols. Returns a descriptor, or -1. */
int debug_file_unpack_mini(const struct elf_file *file);
