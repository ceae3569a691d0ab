#include "probes/base/text_file.h"

#include "probes/base/kernel.h"

#include <fcntl.h>

bool text_file_open(struct text_file *file, const char *path) {
    file->start = file->end = 0;
    file->fd = (int)kernel(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    return file->fd >= 0;
}

static char *take(struct text_file *file, char *end) {
    char *line = file->bytes + file->start;
    *end = '\0';
    file->start = (size_t)(end + 1 - file->bytes);
    return line;
}

/* Cuts a line that fills the buffer before its last word, and ends the piece with a backslash. */
static char *take_piece(struct text_file *file) {
    char *end = file->bytes + file->end, *space = memrchr(file->bytes, ' ', file->end);
    char *rest = space ? space + 1 : end;
    memmove(rest + 2, rest, (size_t)(end - rest));
    file->end += 2;
    *rest = '\\';
    return take(file, rest + 1);
}

char *text_file_line(struct text_file *file) {
    const size_t room = sizeof file->bytes - 2;
    for (;;) {
        char *newline = memchr(file->bytes + file->start, '\n', file->end - file->start);
        if (newline)
            return take(file, newline);
        file->end -= file->start;
        memmove(file->bytes, file->bytes + file->start, file->end);
        file->start = 0;
        if (file->end >= room)
            return take_piece(file);
        long got = kernel(SYS_read, file->fd, file->bytes + file->end, room - file->end);
        if (got <= 0)
            return file->end ? take(file, file->bytes + file->end++) : NULL;
        file->end += (size_t)got;
    }
}

void text_file_close(struct text_file *file) {
    kernel(SYS_close, file->fd);
}

const char *text_after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_has_suffix(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}
