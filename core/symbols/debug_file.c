#include "core/symbols/debug_file.h"

#include "core/base/file.h"
#include "core/base/text.h"

#include <dlfcn.h>
#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

enum { MAX_MINI_BYTES = 256 << 20 };

static int open_if_matching(struct buffer *candidate, const struct elf_file *file,
                            uint32_t checksum) {
    int fd = elf_file_open_path(candidate->items);
    candidate->count = 0;
    struct elf_file debug;
    if (fd < 0)
        return -1;
    bool matches = elf_file_map(&debug, fd) &&
                   (elf_file_section(&debug, ".symtab").bytes ||
                    elf_file_section(&debug, ".debug_info").bytes) &&
                   (file->build_id[0] ? strcmp(file->build_id, debug.build_id) == 0
                                      : crc32_z(0, debug.bytes, debug.size) == checksum);
    elf_file_close(&debug);
    if (matches)
        return fd;
    close(fd);
    return -1;
}

static int find_under(const struct elf_file *file, const char *root, const char *path) {
    struct buffer candidate = {0};
    int fd = -1;
    if (strlen(file->build_id) > 2) {
        buffer_format(&candidate, "%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root,
                      file->build_id, file->build_id + 2);
        fd = open_if_matching(&candidate, file, 0);
    }
    /* A debuglink is a file name, padding, and a checksum of that file. */
    struct elf_section link = elf_file_section(file, ".gnu_debuglink");
    uint32_t checksum;
    if (link.header.sh_size > sizeof checksum && memchr(link.bytes, '\0', link.header.sh_size)) {
        static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
        memcpy(&checksum, link.bytes + link.header.sh_size - sizeof checksum, sizeof checksum);
        for (size_t i = 0; i < COUNT_OF(places) && fd < 0; i++) {
            buffer_format(&candidate, "%s%s%.*s%s%s", root, places[i][0],
                          (int)(text_basename(path) - path), path, places[i][1],
                          text_basename((const char *)link.bytes));
            fd = open_if_matching(&candidate, file, checksum);
        }
    }
    array_free(&candidate);
    return fd;
}

int debug_file_find(const struct elf_file *file, const char *root, const char *path) {
    int fd = find_under(file, root, path);
    return fd < 0 && *root ? find_under(file, "", path) : fd;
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
