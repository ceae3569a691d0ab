#include "core/analysis/source_text.h"

#include "core/base/file.h"
#include "core/base/text.h"

#include <sys/stat.h>

enum { MAX_SOURCE_BYTES = 16 << 20 };

void source_text_free(struct source_text *source) {
    free(source->path);
    source->path = NULL;
    array_free(&source->contents);
    array_free(&source->line_starts);
}

/* The path comes from a binary or a recording, so it may name anything, such as a pipe. */
static bool read_plain_file(const char *path, struct buffer *contents) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
           file_read_all(path, contents, MAX_SOURCE_BYTES);
}

static void load(struct source_text *source, const char *path) {
    source_text_free(source);
    source->path = memory_copy_text(path);
    if (!read_plain_file(path, &source->contents))
        return;
    for (size_t at = 0; at < source->contents.count; at++)
        if (at == 0 || source->contents.items[at - 1] == '\n')
            array_push(&source->line_starts, at);
}

void source_text_line(struct source_text *source, const char *path, uint32_t number, char *text,
                      size_t capacity) {
    if (!source->path || strcmp(source->path, path) != 0)
        load(source, path);
    *text = '\0';
    if (number == 0 || number > source->line_starts.count)
        return;
    char *line = source->contents.items + source->line_starts.items[number - 1];
    line += strspn(line, " \t");
    size_t size = strcspn(line, "\r\n");
    for (char *tab = line; (tab = memchr(tab, '\t', size - (size_t)(tab - line)));)
        *tab = ' ';
    text_clean(text, capacity, line, size);
}
