/* Hooks on the calls that make descriptors, and on those that close one inside libc. None holds
 * anything during the real call, so a cancellation or a jump may pass through. */
/* The fortified and the 64-bit calls are hooked here, under their own names. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#include "probes/hooks/connections.h"
#include "probes/libc/real.h"
#include "probes/record/openers.h"

#include <stdarg.h>

#define OPENING_HOOK(name, arguments, ...)                    \
    EXPORT int name(__VA_ARGS__) {                            \
        return openers_note(REAL(name) arguments, CALL_SITE); \
    }

/* The mode is there only where the flags ask for one. */
#define MODE_AFTER(flags)                                                                     \
    ({                                                                                        \
        va_list rest;                                                                         \
        va_start(rest, flags);                                                                \
        mode_t mode =                                                                         \
            ((flags)&O_CREAT) || ((flags)&O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0; \
        va_end(rest);                                                                         \
        mode;                                                                                 \
    })

// clang-format off
OPENING_HOOK(open, (path, flags, MODE_AFTER(flags)), const char *path, int flags, ...)
OPENING_HOOK(open64, (path, flags, MODE_AFTER(flags)), const char *path, int flags, ...)
OPENING_HOOK(openat, (at, path, flags, MODE_AFTER(flags)), int at, const char *path, int flags, ...)
OPENING_HOOK(openat64, (at, path, flags, MODE_AFTER(flags)), int at, const char *path, int flags,
             ...)
OPENING_HOOK(__open_2, (path, flags), const char *path, int flags)
OPENING_HOOK(__open64_2, (path, flags), const char *path, int flags)
OPENING_HOOK(__openat_2, (at, path, flags), int at, const char *path, int flags)
OPENING_HOOK(__openat64_2, (at, path, flags), int at, const char *path, int flags)
OPENING_HOOK(creat, (path, mode), const char *path, mode_t mode)
OPENING_HOOK(creat64, (path, mode), const char *path, mode_t mode)
OPENING_HOOK(mkstemp, (path), char *path)
OPENING_HOOK(mkstemp64, (path), char *path)
OPENING_HOOK(mkostemp, (path, flags), char *path, int flags)
OPENING_HOOK(mkostemp64, (path, flags), char *path, int flags)
OPENING_HOOK(mkstemps, (path, suffix), char *path, int suffix)
OPENING_HOOK(mkstemps64, (path, suffix), char *path, int suffix)
OPENING_HOOK(mkostemps, (path, suffix, flags), char *path, int suffix, int flags)
OPENING_HOOK(mkostemps64, (path, suffix, flags), char *path, int suffix, int flags)
OPENING_HOOK(shm_open, (name, flags, mode), const char *name, int flags, mode_t mode)
OPENING_HOOK(memfd_create, (name, flags), const char *name, unsigned flags)
OPENING_HOOK(posix_openpt, (flags), int flags)
OPENING_HOOK(socket, (domain, type, protocol), int domain, int type, int protocol)
OPENING_HOOK(eventfd, (count, flags), unsigned count, int flags)
OPENING_HOOK(epoll_create, (size), int size)
OPENING_HOOK(epoll_create1, (flags), int flags)
OPENING_HOOK(timerfd_create, (clock, flags), clockid_t clock, int flags)
OPENING_HOOK(inotify_init, (), void)
OPENING_HOOK(inotify_init1, (flags), int flags)
// clang-format on

EXPORT int dup(int fd) {
    return openers_note(connections_note_copy(fd, REAL(dup)(fd)), CALL_SITE);
}

EXPORT int dup3(int fd, int number, int flags) {
    return openers_note(connections_note_copy(fd, REAL(dup3)(fd, number, flags)), CALL_SITE);
}

EXPORT int dup2(int fd, int number) {
    int result = connections_note_copy(fd, REAL(dup2)(fd, number));
    return fd == number ? result : openers_note(result, CALL_SITE);
}

/* Given a descriptor, it only changes that one's signals. */
EXPORT int signalfd(int fd, const sigset_t *signals, int flags) {
    int result = REAL(signalfd)(fd, signals, flags);
    return fd == -1 ? openers_note(result, CALL_SITE) : result;
}

/* As in libc, the third argument is read as a pointer whatever it is, and whether or not it is. */
#define FCNTL_HOOK(name)                                                                  \
    EXPORT int name(int fd, int command, ...) {                                           \
        va_list rest;                                                                     \
        va_start(rest, command);                                                          \
        void *argument = va_arg(rest, void *);                                            \
        va_end(rest);                                                                     \
        if (command != F_DUPFD && command != F_DUPFD_CLOEXEC)                             \
            return REAL(name)(fd, command, argument);                                     \
        return openers_note(connections_note_copy(fd, REAL(name)(fd, command, argument)), \
                            CALL_SITE);                                                   \
    }

FCNTL_HOOK(fcntl)
FCNTL_HOOK(fcntl64)

static int note_pair(int result, const int fds[2], struct call_site from) {
    for (int i = 0; result == 0 && i < 2; i++)
        openers_note(fds[i], from);
    return result;
}

EXPORT int pipe(int fds[2]) {
    return note_pair(REAL(pipe)(fds), fds, CALL_SITE);
}

EXPORT int pipe2(int fds[2], int flags) {
    return note_pair(REAL(pipe2)(fds, flags), fds, CALL_SITE);
}

EXPORT int socketpair(int domain, int type, int protocol, int fds[2]) {
    return note_pair(REAL(socketpair)(domain, type, protocol, fds), fds, CALL_SITE);
}

#define STREAM_HOOK(name, arguments, ...)                                        \
    EXPORT FILE *name(__VA_ARGS__) {                                             \
        return openers_note_stream(REAL(name) arguments, REAL(name), CALL_SITE); \
    }

// clang-format off
STREAM_HOOK(fopen, (path, mode), const char *path, const char *mode)
STREAM_HOOK(fopen64, (path, mode), const char *path, const char *mode)
STREAM_HOOK(tmpfile, (), void)
STREAM_HOOK(tmpfile64, (), void)
// clang-format on

/* libc takes NULL in some calls that it declares never to get it, so the compiler must not know. */
#define MAY_BE_NULL(pointer) (*(__typeof__(pointer) volatile *)&(pointer))

static void forget_stream(FILE *stream, const void *function) {
    openers_forget(openers_descriptor_of_stream(stream, function));
}

#define REOPENING_HOOK(name)                                                               \
    EXPORT FILE *name(const char *path, const char *mode, FILE *stream) {                  \
        forget_stream(MAY_BE_NULL(stream), REAL(name));                                    \
        return openers_note_stream(REAL(name)(path, mode, stream), REAL(name), CALL_SITE); \
    }

REOPENING_HOOK(freopen)
REOPENING_HOOK(freopen64)

EXPORT int close(int fd) {
    connections_forget(fd);
    openers_forget(fd);
    return REAL(close)(fd);
}

EXPORT int fclose(FILE *stream) {
    forget_stream(MAY_BE_NULL(stream), REAL(fclose));
    return REAL(fclose)(stream);
}

EXPORT int pclose(FILE *stream) {
    forget_stream(MAY_BE_NULL(stream), REAL(pclose));
    return REAL(pclose)(stream);
}

EXPORT DIR *opendir(const char *path) {
    DIR *folder = REAL(opendir)(path);
    openers_note(openers_descriptor_of_folder(folder, REAL(opendir)), CALL_SITE);
    return folder;
}

EXPORT int closedir(DIR *folder) {
    openers_forget(openers_descriptor_of_folder(MAY_BE_NULL(folder), REAL(closedir)));
    return REAL(closedir)(folder);
}

/* With a flag it closes nothing yet, or only this thread's copies. */
EXPORT int close_range(unsigned first, unsigned last, int flags) {
    if (!flags)
        openers_forget_range(first, last);
    return REAL(close_range)(first, last, flags);
}

EXPORT void closefrom(int first) {
    openers_forget_range(first > 0 ? (unsigned)first : 0, UINT32_MAX);
    REAL(closefrom)(first);
}

__attribute__((used)) static __typeof__(vfork) *before_vfork(void) {
    openers_before_vfork();
    return REAL(vfork);
}

/* It returns twice, so no frame of ours may lie under it. */
CPU_EXPORT_JUMP(vfork, before_vfork);
