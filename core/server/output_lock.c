#include "core/server/output_lock.h"

#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first few stay until somebody removes them, since a loop of crashes would push out the one
 * that began it. The others take turns. */
enum { LASTING_RECORDS = 5, MAX_RECORDS = 10 };

void output_sibling_name(struct buffer *name, const char *path, const char *word) {
    const char *extension = strrchr(text_basename(path), '.') ?: path + strlen(path);
    if (text_ends_with(path, ".pb.gz"))
        extension -= strlen(".pb");
    name->count = 0;
    buffer_format(name, "%.*s.%s%s", (int)(extension - path), path, word, extension);
}

static void name_record(struct buffer *name, const char *path, int number) {
    char word[32];
    snprintf(word, sizeof word, "crash-%d", number);
    output_sibling_name(name, path, word);
}

static bool is_before(struct timespec a, struct timespec b) {
    return a.tv_sec < b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec < b.tv_nsec);
}

static void choose_record(struct buffer *name, const char *path) {
    int oldest = 0;
    struct timespec oldest_time = {0};
    for (int number = 1; number <= MAX_RECORDS; number++) {
        struct stat status;
        name_record(name, path, number);
        if (lstat(name->items, &status) != 0)
            return;
        if (number > LASTING_RECORDS && (!oldest || is_before(status.st_mtim, oldest_time))) {
            oldest = number;
            oldest_time = status.st_mtim;
        }
    }
    name_record(name, path, oldest);
}

static bool move_aside(const char *path, struct buffer *kept, struct error *error) {
    struct buffer partial = {0};
    output_sibling_name(&partial, path, OUTPUT_PARTIAL);
    choose_record(kept, path);
    /* A collector that was killed never wrote the file itself. */
    bool is_moved = rename(partial.items, kept->items) == 0 || rename(path, kept->items) == 0;
    array_free(&partial);
    if (is_moved)
        return true;
    kept->count = 0;
    return errno == ENOENT ||
           fail(error, "%s holds a crash, and cannot be moved aside: %s", path, strerror(errno));
}

/* An unlinked file counts as held: its holder removed it after we opened it. Another user's lock
 * does not count, or anybody who can write to the folder could keep us out. */
static bool is_held_by_another(int fd) {
    struct stat status;
    bool is_locked = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    return fstat(fd, &status) == 0 && status.st_uid == geteuid() && (is_locked || !status.st_nlink);
}

enum lock_result output_lock_acquire(struct output_lock *lock, const char *path,
                                     struct buffer *kept, struct error *error) {
    if (lock->lock_file)
        return OUTPUT_LOCK_TAKEN;
    struct buffer lock_file = {0};
    const char *name = text_basename(path);
    buffer_format(&lock_file, "%.*s.%s.keep", (int)(name - path), path, name);
    int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
    int fd = open(lock_file.items, flags | O_CREAT | O_EXCL, 0600);
    bool was_there = fd < 0 && errno == EEXIST;
    if (was_there)
        fd = open(lock_file.items, flags);
    enum lock_result result = OUTPUT_LOCK_TAKEN;
    if (fd >= 0 ? is_held_by_another(fd) : was_there && errno == ENOENT) {
        error_set(error, "cannot write %s: another run that is still going writes it", path);
        result = OUTPUT_LOCK_BUSY;
    } else if (was_there && !move_aside(path, kept, error)) {
        result = OUTPUT_LOCK_FAILED;
    }
    if (result == OUTPUT_LOCK_TAKEN) {
        *lock = (struct output_lock){lock_file.items, fd};
        return result;
    }
    if (fd >= 0)
        close(fd);
    array_free(&lock_file);
    return result;
}

void output_lock_release(struct output_lock *lock, bool is_crash) {
    if (!lock->lock_file)
        return;
    if (!is_crash)
        unlink(lock->lock_file);
    if (lock->fd >= 0)
        close(lock->fd);
    free(lock->lock_file);
    lock->lock_file = NULL;
}
