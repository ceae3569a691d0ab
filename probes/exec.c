/* Hooks on starting programs: the new one inherits the signal state that the host set, and the
 * collector knows to wait for it. */
#include "probes/next.h"
#include "probes/signal_masks.h"
#include "probes/signals.h"

#include <errno.h>
#include <stdarg.h>

static bool before_exec(bool is_spawn) {
    struct ring_header *ring = state_ring();
    if (ring && (is_spawn || !state_is_ours()))
        ring->spawns++;
    signals_prepare_exec(true);
    return signal_masks_prepare_exec();
}

static int after_exec(bool changed_mask, int result) {
    int saved_errno = errno;
    signals_prepare_exec(false);
    if (changed_mask && state_is_ours())
        signal_masks_review();
    errno = saved_errno;
    return result;
}

#define AROUND_EXEC(is_spawn, call)                \
    ({                                             \
        bool changed_mask = before_exec(is_spawn); \
        after_exec(changed_mask, call);            \
    })

EXPORT int execve(const char *path, char *const arguments[], char *const environment[]) {
    return AROUND_EXEC(false, NEXT(execve)(path, arguments, environment));
}

EXPORT int execv(const char *path, char *const arguments[]) {
    return AROUND_EXEC(false, NEXT(execv)(path, arguments));
}

EXPORT int execvp(const char *file, char *const arguments[]) {
    return AROUND_EXEC(false, NEXT(execvp)(file, arguments));
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[]) {
    return AROUND_EXEC(false, NEXT(execvpe)(file, arguments, environment));
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[]) {
    return AROUND_EXEC(false, NEXT(fexecve)(fd, arguments, environment));
}

EXPORT int execveat(int folder, const char *path, char *const arguments[],
                    char *const environment[], int flags) {
    return AROUND_EXEC(false, NEXT(execveat)(folder, path, arguments, environment, flags));
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const arguments[],
                       char *const environment[]) {
    return AROUND_EXEC(true,
                       NEXT(posix_spawn)(pid, path, actions, attributes, arguments, environment));
}

EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const arguments[],
                        char *const environment[]) {
    return AROUND_EXEC(true,
                       NEXT(posix_spawnp)(pid, file, actions, attributes, arguments, environment));
}

enum list_kind { LIST_PATH, LIST_SEARCH, LIST_WITH_ENVIRONMENT };

static int exec_list(enum list_kind kind, const char *path, const char *first, va_list rest) {
    size_t count = 1;
    va_list counting;
    va_copy(counting, rest);
    for (const char *argument = first; argument; argument = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char *arguments[count];
    for (size_t i = 0; i < count; i++)
        arguments[i] = i ? va_arg(rest, char *) : (char *)first;
    char *const *environment =
        kind == LIST_WITH_ENVIRONMENT ? va_arg(rest, char *const *) : environ;
    return AROUND_EXEC(
        false, (kind == LIST_SEARCH ? NEXT(execvpe) : NEXT(execve))(path, arguments, environment));
}

#define LIST_HOOK(name, kind)                                   \
    EXPORT int name(const char *path, const char *first, ...) { \
        va_list rest;                                           \
        va_start(rest, first);                                  \
        int result = exec_list(kind, path, first, rest);        \
        va_end(rest);                                           \
        return result;                                          \
    }

LIST_HOOK(execl, LIST_PATH)
LIST_HOOK(execlp, LIST_SEARCH)
LIST_HOOK(execle, LIST_WITH_ENVIRONMENT)
