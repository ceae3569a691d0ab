#include "core/elf/debug_file.h"

#include "core/base/file.h"
#include "core/base/text.h"

#include <dlfcn.h>
#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

enum {
    MAX_MINI_BYTES = 256 << 20,
    MAX_SUMMED_AT_ONCE = 16 << 20, /* A checksum of more than this would hold up sampling. */
};

/* A debuglink is a file name, padding, and a checksum of that file. Returns the name, or NULL. */
static const char *read_link(const struct elf_file *file, uint32_t *checksum) {
    struct elf_section link = elf_file_section(file, ".gnu_debuglink");
    if (link.header.sh_size <= sizeof *checksum || !memchr(link.bytes, '\0', link.header.sh_size))
        return NULL;
    memcpy(checksum, link.bytes + link.header.sh_size - sizeof *checksum, sizeof *checksum);
    return text_basename((const char *)link.bytes);
}

bool debug_file_belongs(const struct elf_file *debug, const struct elf_file *file) {
    uint32_t checksum;
    if (file->build_id[0])
        return strcmp(file->build_id, debug->build_id) == 0;
    return read_link(file, &checksum) && crc32_z(0, debug->bytes, debug->size) == checksum;
}

static bool open_if_likely(struct buffer *candidate, const struct elf_file *file,
                           struct debug_file *found) {
    int fd = elf_file_open_path(candidate->items);
    candidate->count = 0;
    struct elf_file debug;
    if (fd < 0)
        return false;
    bool has_names = elf_file_map(&debug, fd) && (elf_file_section(&debug, ".symtab").bytes ||
                                                  elf_file_section(&debug, ".debug_info").bytes);
    bool can_prove = file->build_id[0] || debug.size <= MAX_SUMMED_AT_ONCE;
    /* A link may have the binary's own name, and so lead to the binary first. */
    bool is_likely =
        has_names && (can_prove ? debug_file_belongs(&debug, file) : debug.size != file->size);
    elf_file_close(&debug);
    if (is_likely)
        *found = (struct debug_file){fd, can_prove};
    else
        close(fd);
    return is_likely;
}

static bool find_under(const struct elf_file *file, const char *root, const char *path,
                       struct debug_file *found) {
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
    struct buffer candidate = {0};
    bool is_found = false;
    if (strlen(file->build_id) > 2) {
        buffer_format(&candidate, "%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root,
                      file->build_id, file->build_id + 2);
        is_found = open_if_likely(&candidate, file, found);
    }
    const char *link = read_link(file, &(uint32_t){0});
    for (size_t i = 0; link && i < COUNT_OF(places) && !is_found; i++) {
        buffer_format(&candidate, "%s%s%.*s%s%s", root, places[i][0],
                      (int)(text_basename(path) - path), path, places[i][1], link);
        is_found = open_if_likely(&candidate, file, found);
    }
    array_free(&candidate);
    return is_found;
}

struct debug_file debug_file_find(const struct elf_file *file, const char *root, const char *path) {
    struct debug_file found = DEBUG_FILE_NONE;
    if (!find_under(file, root, path, &found) && *root)
        find_under(file, "", path, &found);
    return found;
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
    lzma_stream stream = {.next_in = packed.bytes, .avail_in = packed.header.sh_size};
    if (!packed.bytes || lzma_stream_decoder(&stream, MAX_MINI_BYTES, 0) != LZMA_OK)
        return -1;
    int fd = memfd_create("symbols", MFD_CLOEXEC);
    lzma_ret result = LZMA_OK;
    while (fd >= 0 && result == LZMA_OK && stream.total_out < MAX_MINI_BYTES) {
        uint8_t piece[65536];
        stream.next_out = piece;
        stream.avail_out = sizeof piece;
        result = lzma_code(&stream, LZMA_FINISH);
        if (!file_write_all(fd, piece, sizeof piece - stream.avail_out))
            result = LZMA_PROG_ERROR;
    }
    lzma_end(&stream);
    if (result == LZMA_STREAM_END)
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}
