#include "core/symbols/jit_names.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_MAP_BYTES = 128 << 20, MAX_REMEMBERED = 1 << 18 };

/* The file grows as functions are compiled, and one may reuse the addresses of another. */
#define RECHECK_KNOWN (100 * MILLISECOND)
#define RECHECK_UNKNOWN (2 * MILLISECOND)

void jit_names_free(struct jit_names *names) {
    array_free(&names->functions);
    array_free(&names->text);
    map_free(&names->frames);
    *names = (struct jit_names){0};
}

/* Anybody can write to /tmp, so the file must be the process's own, or root's. */
static int open_map(const char *root, pid_t pid) {
    char path[128];
    struct stat process, file;
    snprintf(path, sizeof path, "%s/tmp/perf-%d.map", root, pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    snprintf(path, sizeof path, "%.*s", (int)(strlen(root) - strlen("/root")), root);
    if (fd < 0 || (fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && stat(path, &process) == 0 &&
                   (file.st_uid == 0 || file.st_uid == process.st_uid)))
        return fd;
    close(fd);
    return -1;
}

/* A line is "START SIZE name", with the numbers in hex. */
static void parse_new_lines(struct jit_names *names) {
    char *end;
    while (names->text.items && (end = memchr(names->text.items + names->parsed, '\n',
                                              names->text.count - names->parsed))) {
        char *at = names->text.items + names->parsed;
        *end = '\0';
        names->parsed = (size_t)(end + 1 - names->text.items);
        uint64_t start = strtoull(at, &at, 16), size = strtoull(at, &at, 16);
        if (*at == ' ' && at[1])
            array_push(&names->functions,
                       (struct jit_function){start, size, (size_t)(at + 1 - names->text.items)});
    }
}

/* Java writes the whole file again on each request, and a pid's last owner may have left one. */
static bool was_rewritten(const struct jit_names *names, int fd) {
    char tail[1024];
    size_t size = MIN(names->text.count, sizeof tail), from = names->text.count - size;
    if (pread(fd, tail, size, (off_t)from) != (ssize_t)size)
        return true;
    for (size_t i = 0; i < size; i++)
        if ((tail[i] == '\n' ? '\0' : tail[i]) != names->text.items[from + i])
            return true;
    return false;
}

static void refresh(struct jit_names *names, const char *root, pid_t pid) {
    char chunk[65536];
    int fd = open_map(root, pid);
    if (fd < 0)
        return;
    if (was_rewritten(names, fd)) {
        names->functions.count = names->text.count = names->parsed = 0;
        map_clear(&names->frames);
    }
    size_t known = names->functions.count;
    for (ssize_t got; names->text.count < MAX_MAP_BYTES &&
                      (got = pread(fd, chunk, sizeof chunk, (off_t)names->text.count)) > 0;)
        buffer_add(&names->text, chunk, (size_t)got);
    close(fd);
    parse_new_lines(names);
    if (names->functions.count != known)
        map_clear(&names->frames);
}

static const char *find_name(const struct jit_names *names, uint64_t address) {
    for (size_t i = names->functions.count; i--;)
        if (address - names->functions.items[i].start < names->functions.items[i].size)
            return names->text.items + names->functions.items[i].name;
    return "[generated code]";
}

frame_id jit_names_frame(struct jit_names *names, struct model *model, const char *root, pid_t pid,
                         uint64_t address) {
    int64_t now = clock_now();
    bool may_be_new = names->functions.count && !map_get(&names->frames, address);
    if (now - names->checked_at > (may_be_new ? RECHECK_UNKNOWN : RECHECK_KNOWN)) {
        names->checked_at = now;
        refresh(names, root, pid);
    }
    frame_id frame = (frame_id)map_get(&names->frames, address);
    if (frame)
        return frame;
    frame = frames_named(&model->frames, names_intern(&model->names, find_name(names, address)));
    if (names->frames.count >= MAX_REMEMBERED)
        map_clear(&names->frames);
    if (frame)
        map_set(&names->frames, address, frame);
    return frame;
}
