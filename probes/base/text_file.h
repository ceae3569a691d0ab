/* Reads a file by lines, with only the system calls that the loader has made already: openat, read
 * and close. Not for signal handlers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct text_file {
    int fd;
    size_t start, end;
    char bytes[2048];
};

bool text_file_open(struct text_file *file, const char *path);
/* The next line without its newline, valid until the next call; NULL at the end. One that is too
 * long comes in pieces, cut at spaces, and each but the last ends in a backslash. */
char *text_file_line(struct text_file *file);
void text_file_close(struct text_file *file);
/* What follows `prefix` in `text`; NULL where it does not start so. */
const char *text_after(const char *text, const char *prefix);
bool text_has_suffix(const char *text, const char *end);
