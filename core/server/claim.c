#include "core/server/claim.h"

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

void claim_name_beside(struct buffer *name, const char *path, const char *word) {
    const char *extension = strrchr(text_basename(path), '.') ?: path + strlen(path);
    if (text_ends_with(path, ".pb.gz"))
        extension -= strlen(".pb");
    name->count = 0;
    buffer_format(name, "%.*s.%s%s", (int)(extension - path), path, word, extension);
}

static void name_record(struct buffer *name, const char *path, int number) {
    char word[32];
    snprintf(word, sizeof word, "crash-%d", number);
    claim_name_beside(name, path, word);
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
    claim_name_beside(&partial, path, CLAIM_PARTIAL);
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

/* Also where the holder has just removed it. Another user's lock does not count, or anybody who can
 * write to the folder could keep us out. */
static bool is_held_by_another(int fd) {
    struct stat status;
    bool is_locked = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    return fstat(fd, &status) == 0 && status.st_uid == geteuid() && (is_locked || !status.st_nlink);
}

enum claim_result claim_take(struct claim *claim, const char *path, struct buffer *kept,
                             struct error *error) {
    if (claim->mark)
        return CLAIM_TAKEN;
    struct buffer mark = {0};
    const char *name = text_basename(path);
    buffer_format(&mark, "%.*s.%s.keep", (int)(name - path), path, name);
    int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
    int fd = open(mark.items, flags | O_CREAT | O_EXCL, 0600);
    bool was_there = fd < 0 && errno == EEXIST;
    if (was_there)
        fd = open(mark.items, flags);
    enum claim_result result = CLAIM_TAKEN;
    if (fd >= 0 ? is_held_by_another(fd) : was_there && errno == ENOENT) {
        error_set(error, "cannot write %s: another run that is still going writes it", path);
        result = CLAIM_BUSY;
    } else if (was_there && !move_aside(path, kept, error)) {
        result = CLAIM_FAILED;
    }
    if (result == CLAIM_TAKEN) {
        *claim = (struct claim){mark.items, fd};
        return result;
    }
    if (fd >= 0)
        close(fd);
    array_free(&mark);
    return result;
}

void claim_release(struct claim *claim, bool is_crash) {
    if (!claim->mark)
        return;
    if (!is_crash)
        unlink(claim->mark);
    if (claim->fd >= 0)
        close(claim->fd);
    free(claim->mark);
    claim->mark = NULL;
}
