#include "tui/source/executable.h"

#include "core/base/text.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel's own limits for "#!". */
enum { MAX_INTERPRETERS = 4, SCRIPT_LINE_BYTES = 256 };

static bool is_runnable(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool search(const char *command, char path[PATH_MAX]) {
    if (strchr(command, '/'))
        return snprintf(path, PATH_MAX, "%s", command) < PATH_MAX && is_runnable(path);
    const char *folders = getenv("PATH") ?: "/bin:/usr/bin";
    do {
        int length = (int)strcspn(folders, ":");
        snprintf(path, PATH_MAX, "%.*s%s%s", length, folders, length ? "/" : "", command);
        if (is_runnable(path))
            return true;
        folders += length;
    } while (*folders++);
    return false;
}

static bool gains_privileges(const char *path) {
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
        return false;
    return ((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
           ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static bool read_at(int fd, void *item, size_t size, uint64_t offset) {
    return pread(fd, item, size, (off_t)offset) == (ssize_t)size;
}

static bool has_glibc_loader(int fd, const Elf64_Ehdr *header) {
    Elf64_Phdr segment;
    for (size_t i = 0; i < header->e_phnum &&
                       read_at(fd, &segment, sizeof segment, header->e_phoff + i * sizeof segment);
         i++) {
        char loader[PATH_MAX] = "";
        if (segment.p_type == PT_INTERP &&
            pread(fd, loader, sizeof loader - 1, (off_t)segment.p_offset) > 0)
            return !strstr(loader, "ld-musl");
    }
    return false;
}

static bool read_section(int fd, const Elf64_Ehdr *header, size_t index, Elf64_Shdr *section) {
    return index < header->e_shnum &&
           read_at(fd, section, sizeof *section, header->e_shoff + index * sizeof *section);
}

/* Go makes its threads and takes its signals without libc, even where it links it. */
static bool is_go(int fd, const Elf64_Ehdr *header) {
    Elf64_Shdr names, section;
    if (!read_section(fd, header, header->e_shstrndx, &names))
        return false;
    for (size_t i = 0; read_section(fd, header, i, &section); i++) {
        char name[32] = "";
        if (pread(fd, name, sizeof name - 1, (off_t)(names.sh_offset + section.sh_name)) > 0 &&
            (strcmp(name, ".go.buildinfo") == 0 || strcmp(name, ".note.go.buildid") == 0))
            return true;
    }
    return false;
}

static bool refuses_preload(int fd) {
    Elf64_Ehdr header;
    if (!read_at(fd, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    return header.e_ident[EI_CLASS] != ELFCLASS64 || !has_glibc_loader(fd, &header) ||
           is_go(fd, &header);
}

/* Gives what a script's first line runs, seeing through env; NULL where it is no script. */
static const char *read_interpreter(int fd, char line[SCRIPT_LINE_BYTES]) {
    memset(line, 0, SCRIPT_LINE_BYTES);
    if (pread(fd, line, SCRIPT_LINE_BYTES - 1, 0) < 0 || !text_starts_with(line, "#!"))
        return NULL;
    line[strcspn(line, "\n")] = '\0';
    char *rest;
    const char *first = strtok_r(line + 2, " \t", &rest);
    const char *second = first ? strtok_r(NULL, " \t", &rest) : NULL;
    return second && strcmp(text_basename(first), "env") == 0 ? second : first;
}

enum executable_kind executable_classify(const char *command) {
    char path[PATH_MAX], line[SCRIPT_LINE_BYTES];
    for (int depth = 0; depth <= MAX_INTERPRETERS && search(command, path); depth++) {
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        command = fd >= 0 ? read_interpreter(fd, line) : NULL;
        bool is_attach_only = fd >= 0 && refuses_preload(fd);
        if (fd >= 0)
            close(fd);
        if (!command)
            return gains_privileges(path) ? EXECUTABLE_PRIVILEGED
                   : is_attach_only       ? EXECUTABLE_ATTACH_ONLY
                                          : EXECUTABLE_PRELOADABLE;
    }
    return EXECUTABLE_PRELOADABLE;
}
