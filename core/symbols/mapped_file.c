#include "core/symbols/mapped_file.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "probes/protocol/processor.h"

#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/uio.h>
#include <unistd.h>

#define DELETED " (deleted)"

enum { MAX_IMAGE_BYTES = 128 << 20, MAX_HEADER_DISTANCE = 4 << 20 };

static bool is_vdso(const char *name) {
    return strcmp(name, "[vdso]") == 0 || strcmp(name, "linux-vdso.so.1") == 0;
}

bool mapped_file_is_named(const char *name) {
    return is_vdso(name) ||
           (name[0] == '/' && name[1] != '/' && !text_starts_with(name, "/dev/zero") &&
            !text_starts_with(name, "/anon_hugepage"));
}

/* Every 64-bit process has the same vDSO, so ours will do. */
static int copy_vdso(void) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    return header
               ? elf_file_open_copy(header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr))
               : -1;
}

static bool read_memory(const struct code_map *map, uint64_t address, void *bytes, size_t size) {
    return process_vm_readv(map->memory_tid, &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

/* The loader has made the addresses in the dynamic table absolute. */
static void unrelocate(uint8_t *image, const Elf64_Phdr *dynamic, uint64_t bias, uint64_t size) {
    Elf64_Dyn entry;
    for (uint64_t at = dynamic->p_offset;
         at < size && size - at >= sizeof entry && at - dynamic->p_offset < dynamic->p_filesz;
         at += sizeof entry) {
        memcpy(&entry, image + at, sizeof entry);
        if (entry.d_un.d_ptr >= bias)
            entry.d_un.d_ptr -= bias;
        memcpy(image + at, &entry, sizeof entry);
    }
}

static int copy_segments(const struct code_map *map, const Elf64_Phdr *segments, size_t count,
                         uint64_t bias) {
    uint64_t size = sizeof(Elf64_Ehdr);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD)
            size = MAX(size, MIN(segments[i].p_offset, MAX_IMAGE_BYTES) +
                                 MIN(segments[i].p_filesz, MAX_IMAGE_BYTES));
    if (size >= MAX_IMAGE_BYTES)
        return -1;
    uint8_t *image = memory_zeroed(size, 1);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD)
            read_memory(map, bias + segments[i].p_vaddr, image + segments[i].p_offset,
                        segments[i].p_filesz);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_DYNAMIC)
            unrelocate(image, &segments[i], bias, size);
    Elf64_Ehdr *header = (Elf64_Ehdr *)image;
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    int fd = elf_file_open_copy(image, size);
    free(image);
    return fd;
}

/* What is loaded of a file still has its unwind data and its exported names. */
static int copy_from_memory(const struct code_map *map, const struct mapping *mapping) {
    union {
        Elf64_Ehdr header;
        uint8_t bytes[MIN_PAGE_BYTES];
    } first;
    uint64_t page = ~(uint64_t)(PAGE_BYTES - 1),
             expected = (mapping->start - mapping->offset) & page;
    /* Some linkers leave the code further from the header in memory than it is in the file. */
    for (uint64_t base = expected; expected - base <= MAX_HEADER_DISTANCE; base -= PAGE_BYTES) {
        if (!read_memory(map, base, &first, sizeof first) ||
            memcmp(first.bytes, ELFMAG, SELFMAG) != 0)
            continue;
        size_t count = first.header.e_phnum;
        if (first.header.e_phoff != sizeof first.header ||
            sizeof first.header + count * sizeof(Elf64_Phdr) > sizeof first)
            return -1;
        const Elf64_Phdr *segments = (const Elf64_Phdr *)(first.bytes + sizeof first.header);
        uint64_t bias = base;
        for (size_t i = count; i--;)
            if (segments[i].p_type == PT_LOAD)
                bias = base - (segments[i].p_vaddr & page);
        for (size_t i = 0; i < count; i++)
            if (segments[i].p_type == PT_LOAD && (segments[i].p_flags & PF_X) &&
                bias + segments[i].p_vaddr - segments[i].p_offset ==
                    mapping->start - mapping->offset)
                return copy_segments(map, segments, count, bias);
        return -1;
    }
    return -1;
}

static bool is_older(struct timespec a, struct timespec b) {
    return a.tv_sec < b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec <= b.tv_nsec);
}

/* A build id is checked once the file is open. Without one it must be the same inode, or failing
 * that, a file that has not changed since the process began. */
static bool may_be_the_file(const struct code_map *map, const struct mapping *mapping, int fd) {
    struct stat status;
    if (mapping->build_id[0])
        return true;
    return fstat(fd, &status) == 0 && (mapping->inode ? status.st_ino == mapping->inode
                                                      : is_older(status.st_ctim, map->start_time));
}

static struct binary *open_by_paths(struct code_map *map, const struct mapping *mapping,
                                    const char *path) {
    struct buffer candidates[4] = {{0}};
    buffer_format(&candidates[0], path[0] == '/' ? "/proc/%d/root%s" : "/proc/%d/cwd/%s", map->tid,
                  path);
    buffer_add_text(&candidates[1], path);
    buffer_format(&candidates[2], "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, map->tid,
                  mapping->start & ~(uint64_t)(PAGE_BYTES - 1),
                  (mapping->limit + PAGE_BYTES - 1) & ~(uint64_t)(PAGE_BYTES - 1));
    if (mapping->build_id[0] || mapping->inode)
        buffer_format(&candidates[3], "/proc/%d/exe", map->tid);
    struct binary *binary = NULL;
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        int fd = binary ? -1 : elf_file_open_path(buffer_text(&candidates[i]));
        if (fd >= 0 && may_be_the_file(map, mapping, fd))
            binary = binaries_add(map->binaries, fd, mapping->build_id, map->root, path);
        else if (fd >= 0)
            close(fd);
        array_free(&candidates[i]);
    }
    return binary;
}

struct binary *mapped_file_open(struct code_map *map, const struct mapping *mapping) {
    struct binary *binary = binaries_find(map->binaries, mapping->build_id);
    if (binary)
        return binary;
    char *path = memory_copy_text(is_vdso(mapping->path) ? "vdso" : mapping->path);
    if (text_ends_with(path, DELETED))
        path[strlen(path) - strlen(DELETED)] = '\0';
    if (!is_vdso(mapping->path))
        binary = open_by_paths(map, mapping, path);
    int fd = binary ? -1 : is_vdso(mapping->path) ? copy_vdso() : copy_from_memory(map, mapping);
    if (fd >= 0)
        binary = binaries_add(map->binaries, fd, mapping->build_id, map->root, path);
    free(path);
    return binary;
}

bool mapped_file_has_same_code(const struct code_map *map, const struct mapping *mapping) {
    const struct elf_file *file = &mapping->binary->file;
    array_each (segment, &file->segments) {
        uint64_t start = MAX(mapping->start, mapping->bias + segment->p_vaddr),
                 limit = MIN(mapping->limit, mapping->bias + segment->p_vaddr + segment->p_filesz);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || start >= limit)
            continue;
        uint8_t loaded[MIN_PAGE_BYTES];
        size_t size = MIN(limit - start, sizeof loaded);
        const void *stored = elf_file_at(file, start - mapping->bias, size);
        return stored && read_memory(map, start, loaded, size) && memcmp(loaded, stored, size) == 0;
    }
    return false;
}
