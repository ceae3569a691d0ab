/* Hooks on starting processes, so that the collector waits for each child and knows when one never
 * came. The kernel deletes our timers at an exec, and the signals that they have sent. */
#include "probes/next.h"
#include "probes/state.h"

#include <errno.h>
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

EXPORT int execve(const char *path, char *const arguments[], char *const environment[]) {
    return EXEC(NEXT(execve)(path, arguments, environment));
}

EXPORT int execv(const char *path, char *const arguments[]) {
    return EXEC(NEXT(execv)(path, arguments));
}

EXPORT int execvp(const char *file, char *const arguments[]) {
    return EXEC(NEXT(execvp)(file, arguments));
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[]) {
    return EXEC(NEXT(execvpe)(file, arguments, environment));
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[]) {
    return EXEC(NEXT(fexecve)(fd, arguments, environment));
}

EXPORT int execveat(int folder, const char *path, char *const arguments[],
                    char *const environment[], int flags) {
    return EXEC(NEXT(execveat)(folder, path, arguments, environment, flags));
}

#define SPAWN_HOOK(name, real)                                                                  \
    EXPORT int name(int *child, const char *path, const posix_spawn_file_actions_t *actions,    \
                    const posix_spawnattr_t *attributes, char *const arguments[],               \
                    char *const environment[]) {                                                \
        return COUNTING(true, (real)(child, path, actions, attributes, arguments, environment), \
                        result != 0);                                                           \
    }

/* Looked up when called, since failing to find them in an older glibc would have every program set
 * up its heap. They are exported so that only a caller built against glibc's finds them. */
#define PIDFD_SPAWN(name) ((__typeof__(posix_spawn) *)dlsym(RTLD_NEXT, name))
__asm__(".symver pidfd_spawn_hook, pidfd_spawn@GLIBC_2.39, remove");
__asm__(".symver pidfd_spawnp_hook, pidfd_spawnp@GLIBC_2.39, remove");

SPAWN_HOOK(posix_spawn, NEXT(posix_spawn))
SPAWN_HOOK(posix_spawnp, NEXT(posix_spawnp))
SPAWN_HOOK(pidfd_spawn_hook, PIDFD_SPAWN("pidfd_spawn"))
SPAWN_HOOK(pidfd_spawnp_hook, PIDFD_SPAWN("pidfd_spawnp"))

EXPORT FILE *popen(const char *command, const char *mode) {
    return COUNTING(true, NEXT(popen)(command, mode), !result);
}

EXPORT int system(const char *command) {
    return COUNTING(true, NEXT(system)(command), result == -1);
}

/* The fork handler has counted it, since libc forks without coming through here too. */
EXPORT pid_t fork(void) {
    pid_t child = NEXT(fork)();
    struct ring_header *ring = state_ring();
    if (child < 0 && ring)
        ring->spawns--;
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
    return EXEC((kind == LIST_SEARCH ? NEXT(execvpe) : NEXT(execve))(path, arguments, environment));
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
