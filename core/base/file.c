#include "core/base/file.h"

#include "core/base/clock.h"
#include "core/base/text.h"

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
    char piece[16384];
    ssize_t got = 0;
    while (contents->count < limit && (got = read(fd, piece, sizeof piece)) > 0)
        buffer_add(contents, piece, (size_t)got);
    int cause = errno;
    close(fd);
    buffer_text(contents);
    errno = cause;
    return got >= 0;
}

static bool cannot_write(const struct draft *draft, struct error *error) {
    return fail(error, "cannot write %s: %s",
                strcmp(draft->path, "-") ? draft->path : "to standard output", strerror(errno));
}

static int open_temporary(struct draft *draft, const struct stat *old) {
    struct buffer name = {0};
    buffer_format(&name, "%.*s.proftop-%d-%" PRIx64 ".tmp",
                  (int)(text_basename(draft->path) - draft->path), draft->path, getpid(),
                  clock_now());
    int fd = open(name.items, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) {
        array_free(&name);
        return -1;
    }
    if (old)
        fchmod(fd, old->st_mode & 0777);
    draft->temporary = name.items;
    return fd;
}

bool draft_open(struct draft *draft, const char *path, struct error *error) {
    *draft = (struct draft){.path = memory_copy_text(path)};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        draft->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    else if (exists && !S_ISREG(old.st_mode))
        draft->fd = open(path, O_WRONLY | O_CLOEXEC);
    else
        draft->fd = open_temporary(draft, exists ? &old : NULL);
    if (draft->fd >= 0)
        return true;
    cannot_write(draft, error);
    draft_close(draft);
    return false;
}

bool draft_write(struct draft *draft, const void *bytes, size_t size, struct error *error) {
    return write_all(draft->fd, bytes, size, true) || cannot_write(draft, error);
}

bool draft_publish(struct draft *draft, struct error *error) {
    if (!draft->temporary)
        return true;
    /* Some file systems report a full disk only when the data is flushed. */
    if ((fdatasync(draft->fd) != 0 && errno != EINVAL) ||
        rename(draft->temporary, draft->path) != 0)
        return cannot_write(draft, error);
    free(draft->temporary);
    draft->temporary = NULL;
    return true;
}

void draft_close(struct draft *draft) {
    if (draft->temporary)
        unlink(draft->temporary);
    if (draft->fd >= 0)
        close(draft->fd);
    free(draft->temporary);
    free(draft->path);
    *draft = (struct draft){.fd = -1};
}

bool file_save(const char *path, const struct buffer *contents, struct error *error) {
    struct draft draft;
    if (!draft_open(&draft, path, error))
        return false;
    bool saved = draft_write(&draft, contents->items, contents->count, error) &&
                 draft_publish(&draft, error);
    draft_close(&draft);
    return saved;
}
