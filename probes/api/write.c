/* The public calls that have the collector write a profile. */
#include "probes/api/api.h"
#include "probes/record/openers.h"

#include <fcntl.h>
#include <poll.h>

_Static_assert((int)PROFTOP_D3 == FORMAT_D3 && (int)PROFTOP_TEXT == FORMAT_TEXT,
               "the public formats are the ring's");

enum { ANSWER_TIMEOUT_MS = 10000, MAX_SECONDS = 86400 };

/* Where a profile goes. */
struct target {
    enum proftop_format format;
    int fd;
    bool is_ours; /* We opened it. */
};

static const struct target no_target = {.fd = -1};

/* Opening and writing can block, so no lock is held. The call that swaps the stage to
 * STAGE_CHANGING owns the target until it stores another stage. */
enum stage { STAGE_NONE, STAGE_CHANGING, STAGE_UNDER_WAY };

static struct {
    _Atomic enum stage stage;
    struct target target;
} begun;

static enum proftop_status failed_with(long result) {
    errno = (int)-result;
    return PROFTOP_SYSTEM;
}

static long close_own(int fd) {
    openers_forget(fd);
    return kernel(SYS_close, fd);
}

static enum proftop_status write_all(int fd, const char *bytes, size_t size) {
    while (size) {
        long written = kernel(SYS_write, fd, bytes, size);
        if (written == -EAGAIN)
            kernel(SYS_ppoll, (&(struct pollfd){fd, POLLOUT}), 1, NULL, NULL, 0);
        else if (written < 0 && written != -EINTR)
            return failed_with(written);
        bytes += written > 0 ? written : 0;
        size -= written > 0 ? (size_t)written : 0;
    }
    return PROFTOP_OK;
}

static enum proftop_status copy_answer(int connection, uint64_t size, int fd) {
    enum proftop_status status = PROFTOP_OK;
    char piece[4096];
    for (size_t got; size && status == PROFTOP_OK; size -= got) {
        got = endpoint_receive(connection, piece, size < sizeof piece ? size : sizeof piece,
                               ANSWER_TIMEOUT_MS);
        status = got ? write_all(fd, piece, got) : PROFTOP_NO_COLLECTOR;
    }
    return status;
}

/* `amount` is what a count gives, and the milliseconds that a timed profile takes. */
static enum proftop_status ask(enum greeting_kind kind, const char *profile, struct target target,
                               uint64_t *amount) {
    if (!state_ring())
        return PROFTOP_NOT_RUNNING;
    struct greeting request = {.kind = kind, .request = {target.format, (uint32_t)*amount}};
    memcpy(request.request.profile, profile, strnlen(profile, RING_NAME_BYTES - 1));
    int connection = session_request(&request, kind == GREETING_TIMED ? target.fd : -1);
    struct reply reply = {0};
    enum proftop_status status = PROFTOP_NO_COLLECTOR;
    if (connection >= 0 &&
        endpoint_receive(connection, &reply, sizeof reply, ANSWER_TIMEOUT_MS) == sizeof reply)
        status = reply.is_done            ? PROFTOP_OK
                 : kind == GREETING_TIMED ? PROFTOP_FULL
                                          : PROFTOP_NOT_FOUND;
    if (status == PROFTOP_OK && (kind == GREETING_WRITE || kind == GREETING_END))
        status = copy_answer(connection, reply.amount, target.fd);
    close_own(connection);
    *amount = reply.amount;
    return status;
}

/* Checks everything first, so that a call bound to fail does not empty the file. */
static enum proftop_status open_target(struct target *target, const char *type, const char *path) {
    int format = path ? settings_format_of(path) : (int)target->format;
    if (!type || format < PROFTOP_PPROF || format > PROFTOP_D3 || (!path && target->fd < 0))
        return PROFTOP_INVALID;
    if (!proftop_lookup(type))
        return PROFTOP_NOT_FOUND;
    if (!state_ring())
        return PROFTOP_NOT_RUNNING;
    long result =
        path ? kernel(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)
             : kernel(SYS_fcntl, target->fd, F_GETFL);
    if (result < 0 || (!path && (result & O_ACCMODE) == O_RDONLY))
        return failed_with(result < 0 ? result : -EBADF);
    if (path) {
        *target = (struct target){(enum proftop_format)format, (int)result, true};
        openers_note_own(target->fd);
    }
    return PROFTOP_OK;
}

static enum proftop_status close_target(struct target target, enum proftop_status status) {
    long result = target.is_ours ? close_own(target.fd) : 0;
    return result < 0 && status == PROFTOP_OK ? failed_with(result) : status;
}

static enum proftop_status ask_once(enum greeting_kind kind, const char *type, struct target target,
                                    const char *path, uint64_t milliseconds) {
    enum proftop_status status = open_target(&target, type, path);
    return status == PROFTOP_OK ? close_target(target, ask(kind, type, target, &milliseconds))
                                : status;
}

enum proftop_status proftop_write(struct proftop_profile *profile, enum proftop_format format,
                                  int fd) {
    return ask_once(GREETING_WRITE, proftop_profile_name(profile), (struct target){format, fd},
                    NULL, 0);
}

enum proftop_status proftop_write_file(struct proftop_profile *profile, const char *path) {
    return ask_once(GREETING_WRITE, proftop_profile_name(profile), no_target, path, 0);
}

static enum proftop_status timed(const char *type, double seconds, struct target target,
                                 const char *path) {
    if (!(seconds > 0 && seconds <= MAX_SECONDS))
        return PROFTOP_INVALID;
    return ask_once(GREETING_TIMED, type, target, path, (uint64_t)(seconds * 1000));
}

enum proftop_status proftop_timed(const char *type, double seconds, enum proftop_format format,
                                  int fd) {
    return timed(type, seconds, (struct target){format, fd}, NULL);
}

enum proftop_status proftop_timed_file(const char *type, double seconds, const char *path) {
    return timed(type, seconds, no_target, path);
}

int64_t proftop_profile_count(struct proftop_profile *profile) {
    uint64_t count = 0;
    profile = api_profile_meant(profile);
    if (api_is_custom(profile)) {
        api_lock();
        count = profile->keys.count + profile->keys.has_zero;
        api_unlock(PROFTOP_OK);
    } else if (profile) {
        ask(GREETING_COUNT, profile->name, no_target, &count);
    }
    return (int64_t)count;
}

static bool claim(enum stage from) {
    return atomic_compare_exchange_strong(&begun.stage, &from, STAGE_CHANGING);
}

static enum proftop_status begin(const char *type, struct target target, const char *path) {
    if (!claim(STAGE_NONE))
        return PROFTOP_BUSY;
    enum proftop_status status = open_target(&target, type, path);
    if (status == PROFTOP_OK &&
        (status = ask(GREETING_BEGIN, type, target, &(uint64_t){0})) != PROFTOP_OK)
        close_target(target, status);
    begun.target = target;
    begun.stage = status == PROFTOP_OK ? STAGE_UNDER_WAY : STAGE_NONE;
    return status;
}

enum proftop_status proftop_begin(const char *type, enum proftop_format format, int fd) {
    return begin(type, (struct target){format, fd}, NULL);
}

enum proftop_status proftop_begin_file(const char *type, const char *path) {
    return begin(type, no_target, path);
}

enum proftop_status proftop_end(void) {
    if (!claim(STAGE_UNDER_WAY))
        return state_ring() ? PROFTOP_NOT_FOUND : PROFTOP_NOT_RUNNING;
    enum proftop_status status =
        close_target(begun.target, ask(GREETING_END, "", begun.target, &(uint64_t){0}));
    begun.stage = STAGE_NONE;
    return status;
}

void api_forget_profile(bool is_forked) {
    bool was_under_way = claim(STAGE_UNDER_WAY);
    if (was_under_way)
        close_target(begun.target, PROFTOP_OK);
    if (was_under_way || is_forked)
        begun.stage = STAGE_NONE;
}
