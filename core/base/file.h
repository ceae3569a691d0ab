/* Whole-file input and output. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

#include <sys/types.h>

/* Returns false with errno set. */
bool file_write_all(int fd, const void *bytes, size_t size);

/* Closes the descriptor unless it is -1, and makes it -1. */
void file_close(int *fd);

#ifndef HAVE_CLOSEFROM
/* As glibc has it from 2.34 on. */
void closefrom(int first);
#endif

/* Like read, but waits even where the descriptor was inherited as one that does not block. */
ssize_t file_read_some(int fd, void *bytes, size_t size);

/* Replaces the buffer's contents with the file's, up to `limit` bytes. Returns false with errno
 * set. */
bool file_read_all(const char *path, struct buffer *contents, size_t limit);

/* Takes a relative path from the current folder. The caller frees the result. */
char *file_absolute_path(const char *path);

/* Makes a folder and its parents, for this user alone, unless it is there. Returns false, with
 * errno set, unless files can then be made in it. */
bool file_make_folder(const char *path);

/* A file being written beside its final name, so that a failure leaves the old one intact. "-" is
 * standard output; a device or a pipe is written in place. */
struct atomic_file {
    int fd;
    char *path, *temporary;
};

bool atomic_file_open(struct atomic_file *file, const char *path, struct error *error);
bool atomic_file_write(struct atomic_file *file, const void *bytes, size_t size,
                       struct error *error);
/* Renames the file into place. It stays open, and may grow further. */
bool atomic_file_commit(struct atomic_file *file, struct error *error);
/* Closes the file, and removes it unless it was committed. */
void atomic_file_close(struct atomic_file *file);

/* The four steps above. */
bool file_save(const char *path, const struct buffer *contents, struct error *error);
