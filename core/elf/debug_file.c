#include "core/elf/debug_file.h"

#include "core/base/text.h"

#include <dlfcn.h>
#include <lzma.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

enum {
    MAX_MINI_BYTES = 256 << 20,
    MAX_CHECKSUM_BYTES = 16 << 20, /* A checksum of more than this would hold up sampling. */
};

/* A debuglink is a file name, padding, and a checksum of that file. Returns the name, or NULL. */
static const char *read_link(const struct elf_file *file, uint32_t *checksum) {
    struct elf_section link = elf_file_section(file, ".gnu_debuglink");
    if (link.header.sh_size <= sizeof *checksum || !memchr(link.bytes, '\0', link.header.sh_size))
        return NULL;
    memcpy(checksum, link.bytes + link.header.sh_size - sizeof *checksum, sizeof *checksum);
    return text_basename((const char *)link.bytes);
}

bool debug_file_matches(const struct elf_file *debug, const struct elf_file *file) {
    uint32_t checksum;
    if (file->build_id[0])
        return strcmp(file->build_id, debug->build_id) == 0;
    return read_link(file, &checksum) && crc32_z(0, debug->bytes, debug->size) == checksum;
}

/* Empties `path`. */
static struct debug_file try_candidate(struct buffer *path, const struct elf_file *file) {
    int fd = elf_file_open_path(path->items);
    path->count = 0;
    struct elf_file debug;
    bool has_names = elf_file_map(&debug, fd) && (elf_file_section(&debug, ".symtab").bytes ||
                                                  elf_file_section(&debug, ".debug_info").bytes);
    bool can_verify = file->build_id[0] || debug.size <= MAX_CHECKSUM_BYTES;
    /* A link may have the binary's own name, and so lead to the binary first. */
    bool is_likely =
        has_names && (can_verify ? debug_file_matches(&debug, file) : debug.size != file->size);
    elf_file_close(&debug);
    if (fd >= 0 && !is_likely)
        close(fd);
    return is_likely ? (struct debug_file){fd, can_verify} : DEBUG_FILE_NONE;
}

struct debug_file debug_file_find(const struct elf_file *file, const char *root, const char *path) {
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
    struct buffer candidate = {0};
    struct debug_file found = DEBUG_FILE_NONE;
    if (strlen(file->build_id) > 2) {
        buffer_format(&candidate, "%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root,
                      file->build_id, file->build_id + 2);
        found = try_candidate(&candidate, file);
    }
    const char *link = read_link(file, &(uint32_t){0});
    for (size_t i = 0; link && i < COUNT_OF(places) && found.fd < 0; i++) {
        buffer_format(&candidate, "%s%s%.*s%s%s", root, places[i][0],
                      (int)(text_basename(path) - path), path, places[i][1], link);
        found = try_candidate(&candidate, file);
    }
    array_free(&candidate);
    return found.fd < 0 && *root ? debug_file_find(file, "", path) : found;
}

bool debug_file_may_download(void) {
    const char *servers = getenv("DEBUGINFOD_URLS");
    return servers && *servers;
}

int debug_file_download(const char *build_id) {
    /* Loaded only now, because it brings a whole HTTP and TLS library with it. */
    void *library =
        *build_id && debug_file_may_download() ? dlopen("libdebuginfod.so.1", RTLD_NOW) : NULL;
    if (!library)
        return -1;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    if (!client)
        return -1;
    int fd = find(client, build_id, 0, NULL);
    end(client);
    return fd < 0 ? -1 : fd;
}

int debug_file_unpack_mini(const struct elf_file *file) {
    struct elf_section packed = elf_file_section(file, ".gnu_debugdata");
    if (!packed.bytes)
        return -1;
    uint8_t *plain = memory_zeroed(MAX_MINI_BYTES, 1); /* Only the used pages take memory. */
    size_t size = 0;
    lzma_ret result =
        lzma_stream_buffer_decode(&(uint64_t){MAX_MINI_BYTES}, 0, NULL, packed.bytes, &(size_t){0},
                                  packed.header.sh_size, plain, &size, MAX_MINI_BYTES);
    int fd = result == LZMA_OK ? elf_file_open_copy(plain, size) : -1;
    free(plain);
    return fd;
}
