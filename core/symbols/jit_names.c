#include "core/symbols/jit_names.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_MAP_BYTES = 128 << 20, MAX_REMEMBERED = 1 << 18, MAX_UNNAMED = 1 << 15 };

#define UNNAMED "[generated code]"

/* The file grows as functions are compiled, and one may reuse the addresses of another. */
#define RECHECK_KNOWN (100 * MILLISECOND)
#define RECHECK_UNKNOWN (2 * MILLISECOND)

void jit_names_free(struct jit_names *names) {
    array_free(&names->functions);
    array_free(&names->text);
    map_free(&names->frames);
    array_free(&names->unnamed);
    map_free(&names->unnamed_frames);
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

static int compare_unnamed(const void *left, const void *right) {
    return ORDER(((const struct unnamed_code *)left)->address,
                 ((const struct unnamed_code *)right)->address);
}

static void name_earlier_frames(struct jit_names *names, struct model *model, size_t first_new) {
    if (!names->is_unnamed_sorted)
        array_sort(&names->unnamed, compare_unnamed);
    names->is_unnamed_sorted = true;
    for (size_t i = names->functions.count; i-- > first_new;) {
        const struct jit_function *function = &names->functions.items[i];
        size_t first = array_count_leading(code, &names->unnamed, code->address < function->start),
               end = first;
        for (; end < names->unnamed.count &&
               names->unnamed.items[end].address - function->start < function->size;
             end++) {
            struct source_line line = {
                .function = names_intern(&model->names, names->text.items + function->name)};
            frames_refine(&model->frames, names->unnamed.items[end].frame, &line, 1);
            map_remove(&names->unnamed_frames, names->unnamed.items[end].address);
        }
        if (end > first)
            array_remove(&names->unnamed, first, end - first);
    }
}

void jit_names_refresh(struct jit_names *names, struct model *model, const char *root, pid_t pid) {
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
    if (names->functions.count == known)
        return;
    map_clear(&names->frames);
    name_earlier_frames(names, model, known);
}

static const char *find_name(const struct jit_names *names, uint64_t address) {
    for (size_t i = names->functions.count; i--;)
        if (address - names->functions.items[i].start < names->functions.items[i].size)
            return names->text.items + names->functions.items[i].name;
    return NULL;
}

static frame_id unnamed_frame(struct jit_names *names, struct model *model, uint64_t address) {
    frame_id frame = (frame_id)map_get(&names->unnamed_frames, address);
    if (frame)
        return frame;
    struct source_line line = {.function = names_intern(&model->names, UNNAMED)};
    /* Most such frames never get a name, so they must not use up the room for others. */
    if (names->unnamed.count >= MAX_UNNAMED || model->frames.all.count >= FRAMES_MAX / 8)
        return frames_named(&model->frames, line.function);
    frame = frames_add(&model->frames, 0, 0, &line, 1);
    map_set(&names->unnamed_frames, address, frame);
    array_push(&names->unnamed, (struct unnamed_code){address, frame});
    names->is_unnamed_sorted = false;
    return frame;
}

frame_id jit_names_frame(struct jit_names *names, struct model *model, const char *root, pid_t pid,
                         uint64_t address) {
    int64_t now = clock_now();
    bool may_be_new = names->functions.count && !map_get(&names->frames, address);
    if (now - names->checked_at > (may_be_new ? RECHECK_UNKNOWN : RECHECK_KNOWN)) {
        names->checked_at = now;
        jit_names_refresh(names, model, root, pid);
    }
    frame_id frame = (frame_id)map_get(&names->frames, address);
    if (frame)
        return frame;
    const char *name = find_name(names, address);
    frame = name ? frames_named(&model->frames, names_intern(&model->names, name))
                 : unnamed_frame(names, model, address);
    if (names->frames.count >= MAX_REMEMBERED)
        map_clear(&names->frames);
    if (frame)
        map_set(&names->frames, address, frame);
    return frame;
}
