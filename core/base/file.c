#include "core/base/file.h"

#include "core/base/clock.h"
#include "core/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* After a failed call: waits if it failed only because the descriptor does not block. */
static bool is_worth_retrying(int fd, short event) {
    return errno == EINTR ||
           (errno == EAGAIN && TEMP_FAILURE_RETRY(poll(&(struct pollfd){fd, event}, 1, -1)) > 0);
}

static bool write_all(int fd, const char *at, size_t size, bool waits) {
    while (size) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, at, size));
        if (written < 0 && waits && is_worth_retrying(fd, POLLOUT))
            continue;
        if (written < 0)
            return false;
        at += written;
        size -= (size_t)written;
    }
    return true;
}

bool file_write_all(int fd, const void *bytes, size_t size) {
    return write_all(fd, bytes, size, false);
}

#ifndef HAVE_CLOSEFROM
void closefrom(int first) {
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= first && fd != dirfd(folder))
            close(fd);
    }
    closedir(folder);
}
#endif

void file_close(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

ssize_t file_read_some(int fd, void *bytes, size_t size) {
    ssize_t got;
    while ((got = read(fd, bytes, size)) < 0 && is_worth_retrying(fd, POLLIN))
        continue;
    return got;
}

bool file_read_all(const char *path, struct buffer *contents, size_t limit) {
    contents->count = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    char chunk[16384];
    ssize_t got = 0;
    while (contents->count < limit && (got = read(fd, chunk, sizeof chunk)) > 0)
        buffer_add(contents, chunk, (size_t)got);
    int cause = errno;
    close(fd);
    buffer_text(contents);
    errno = cause;
    return got >= 0;
}

char *file_absolute_path(const char *path) {
    struct buffer absolute = {0};
    char *folder = path[0] == '/' ? NULL : getcwd(NULL, 0);
    buffer_format(&absolute, "%s%s%s", folder ? folder : "", folder ? "/" : "", path);
    free(folder);
    return absolute.items;
}

bool file_make_folder(const char *path) {
    struct buffer inside = {0};
    buffer_format(&inside, "%s/.", path);
    int cause = 0;
    for (char *slash = inside.items; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(inside.items, 0700) != 0 && errno != EEXIST && !cause)
            cause = errno;
    }
    bool is_usable = access(inside.items, W_OK) == 0;
    cause = errno == ENOENT && cause ? cause : errno;
    array_free(&inside);
    errno = cause;
    return is_usable;
}

static bool cannot_write(const struct atomic_file *file, struct error *error) {
    return fail(error, "cannot write %s: %s",
                strcmp(file->path, "-") ? file->path : "to standard output", strerror(errno));
}

static int open_temporary(struct atomic_file *file, const struct stat *old) {
    struct buffer name = {0};
    buffer_format(&name, "%.*s.proftop-%d-%" PRIx64 ".tmp",
                  (int)(text_basename(file->path) - file->path), file->path, getpid(), clock_now());
    int fd = open(name.items, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) {
        array_free(&name);
        return -1;
    }
    if (old)
        fchmod(fd, old->st_mode & 0777);
    file->temporary = name.items;
    return fd;
}

bool atomic_file_open(struct atomic_file *file, const char *path, struct error *error) {
    *file = (struct atomic_file){.path = memory_copy_text(path)};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    else if (exists && !S_ISREG(old.st_mode))
        file->fd = open(path, O_WRONLY | O_CLOEXEC);
    else
        file->fd = open_temporary(file, exists ? &old : NULL);
    if (file->fd >= 0)
        return true;
    cannot_write(file, error);
    atomic_file_close(file);
    return false;
}

bool atomic_file_write(struct atomic_file *file, const void *bytes, size_t size,
                       struct error *error) {
    return write_all(file->fd, bytes, size, true) || cannot_write(file, error);
}

bool atomic_file_commit(struct atomic_file *file, struct error *error) {
    if (!file->temporary)
        return true;
    /* Some file systems report a full disk only when the data is flushed. */
    if ((fdatasync(file->fd) != 0 && errno != EINVAL) || rename(file->temporary, file->path) != 0)
        return cannot_write(file, error);
    free(file->temporary);
    file->temporary = NULL;
    return true;
}

void atomic_file_close(struct atomic_file *file) {
    if (file->temporary)
        unlink(file->temporary);
    if (file->fd >= 0)
        close(file->fd);
    free(file->temporary);
    free(file->path);
    *file = (struct atomic_file){.fd = -1};
}

bool file_save(const char *path, const struct buffer *contents, struct error *error) {
    struct atomic_file file;
    if (!atomic_file_open(&file, path, error))
        return false;
    bool saved = atomic_file_write(&file, contents->items, contents->count, error) &&
                 atomic_file_commit(&file, error);
    atomic_file_close(&file);
    return saved;
}
