/* Hooks on starting and ending processes, and on dlclose. Children are counted, so that the
 * collector waits for each to join. At an exec the kernel deletes our timers and their signals. */
#include "probes/libc/real.h"
#include "probes/record/modules.h"
#include "probes/record/openers.h"
#include "probes/ring/ring.h"
#include "probes/session/session.h"

#include <stdarg.h>

/* Counted before the call, since the child may join before it returns. */
#define COUNTING(is_child, call, has_failed)                         \
    ({                                                               \
        struct ring_header *ring = (is_child) ? state_ring() : NULL; \
        if (ring)                                                    \
            ring->spawns++;                                          \
        __typeof__(call) result = (call);                            \
        if (ring && (has_failed))                                    \
            ring->spawns--;                                          \
        result;                                                      \
    })

/* A child of vfork still has its parent's ring. */
#define EXEC(call) COUNTING(state_ring() && !state_is_ours(), call, true)
#define EXEC_HOOK(name, arguments, ...)    \
    EXPORT int name(__VA_ARGS__) {         \
        return EXEC(REAL(name) arguments); \
    }

EXEC_HOOK(execve, (path, argv, envp), const char *path, char *const argv[], char *const envp[])
EXEC_HOOK(execv, (path, argv), const char *path, char *const argv[])
EXEC_HOOK(execvp, (file, argv), const char *file, char *const argv[])
EXEC_HOOK(execvpe, (file, argv, envp), const char *file, char *const argv[], char *const envp[])
EXEC_HOOK(fexecve, (fd, argv, envp), int fd, char *const argv[], char *const envp[])
EXEC_HOOK(execveat, (folder, path, argv, envp, flags), int folder, const char *path,
          char *const argv[], char *const envp[], int flags)

#define SPAWN_HOOK(name)                                                                      \
    EXPORT int name(int *child, const char *path, const posix_spawn_file_actions_t *actions,  \
                    const posix_spawnattr_t *attributes, char *const arguments[],             \
                    char *const environment[]) {                                              \
        return COUNTING(true,                                                                 \
                        REAL(name)(child, path, actions, attributes, arguments, environment), \
                        result != 0);                                                         \
    }

SPAWN_HOOK(posix_spawn)
SPAWN_HOOK(posix_spawnp)
SPAWN_HOOK(pidfd_spawn)
SPAWN_HOOK(pidfd_spawnp)

EXPORT FILE *popen(const char *command, const char *mode) {
    return openers_note_stream(COUNTING(true, REAL(popen)(command, mode), !result), REAL(popen),
                               CALL_SITE);
}

EXPORT int system(const char *command) {
    return COUNTING(true, REAL(system)(command), result == -1);
}

/* The fork handler counts the child, since libc also forks without this hook. */
EXPORT pid_t fork(void) {
    pid_t child = REAL(fork)();
    struct ring_header *ring = state_ring();
    if (child < 0 && ring)
        ring->spawns--;
    return child;
}

/* It runs no fork handlers, so its child is without probes. */
EXPORT pid_t _Fork(void) {
    pid_t child = REAL(_Fork)();
    if (child == 0 && !probes_disabled)
        ring_forked();
    return child;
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
    return EXEC((kind == LIST_SEARCH ? REAL(execvpe) : REAL(execve))(path, arguments, environment));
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

EXPORT void _exit(int status) {
    session_at_exit(status, NULL);
    REAL(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) {
    _exit(status);
}

EXPORT int dlclose(void *handle) {
    return modules_unload(handle);
}
