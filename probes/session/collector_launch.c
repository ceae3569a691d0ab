#include "probes/session/collector_launch.h"

#include "probes/base/glibc.h"
#include "probes/libc/real.h"
#include "probes/systemd/forking_unit.h"

#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <sys/wait.h>

enum { HELPER_STACK_BYTES = 16384, MAX_FLAGS = 5, MAX_VARIABLES = 1024, ANSWER_TIMEOUT_MS = 2000 };

/* Shared with the helpers, which run on its stacks and make only raw system calls. */
struct launch {
    char keeper_stack[HELPER_STACK_BYTES], collector_stack[HELPER_STACK_BYTES];
    const char *arguments[2 + 2 * MAX_FLAGS], *environment[MAX_VARIABLES];
    const char *subgroup;
    char history[16];
    int viewers, joiners;
    bool keeper_stays;
    _Atomic long error;
    _Atomic bool is_done;
};

const char *collector_library_name(void) {
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        if (object->l_ld == _DYNAMIC)
            return object->l_name;
    return "";
}

bool collector_find(char *path) {
    /* From the library's folder: once installed under any prefix, and in the build tree. */
    static const char *const places[] = {COLLECTOR_FROM_LIBDIR, "../core"};
    if (!realpath(collector_library_name(), path))
        return false;
    char *name = strrchr(path, '/') + 1;
    for (size_t i = 0; i < LENGTH_OF(places); i++) {
        snprintf(name, PATH_MAX - (size_t)(name - path), "%s/proftop-collector", places[i]);
        /* One that may not be run is found too, so that the failure to start it tells why. */
        if (kernel_named(CPU_ACCESS(path, F_OK)) == 0)
            return true;
    }
    return false;
}

const char *collector_explain(const char *program, int error) {
    struct statfs mount = {0};
    if (error == -EACCES && kernel(SYS_statfs, program, &mount) == 0 && (mount.f_flags & ST_NOEXEC))
        return "it lies on a noexec mount (in a systemd unit with NoExecPaths=, add it to "
               "ExecPaths=)";
    return glibc_error_text(-error);
}

static void close_from(int first) {
    struct rlimit limit = {0};
    if (kernel(SYS_close_range, first, ~0u, 0) == 0 ||
        kernel(SYS_getrlimit, RLIMIT_NOFILE, &limit) != 0)
        return;
    for (rlim_t fd = (rlim_t)first; fd < limit.rlim_cur && fd < 65536; fd++)
        kernel(SYS_close, fd);
}

static int become_collector(void *value) {
    struct launch *launch = value;
    long viewers = kernel(SYS_fcntl, launch->viewers, F_DUPFD, JOINERS_FD + 1);
    long joiners = kernel(SYS_fcntl, launch->joiners, F_DUPFD, JOINERS_FD + 1);
    for (int fd = 0; fd <= JOINERS_FD; fd++)
        kernel(SYS_close, fd);
    if (launch->subgroup) {
        long list = kernel(SYS_openat, AT_FDCWD, launch->subgroup, O_WRONLY | O_CLOEXEC);
        long moved = list < 0 ? list : kernel(SYS_write, list, "0", 1);
        if (moved < 0) {
            launch->error = moved;
            return 127;
        }
        kernel(SYS_close, list);
    }
    for (int fd = 0; fd < VIEWERS_FD; fd++)
        kernel(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    kernel_named(CPU_DUP2(viewers, VIEWERS_FD));
    kernel_named(CPU_DUP2(joiners, JOINERS_FD));
    close_from(JOINERS_FD + 1);
    /* Listening again makes this process the one that SO_PEERCRED names. */
    kernel(SYS_listen, VIEWERS_FD, ENDPOINT_BACKLOG);
    kernel(SYS_listen, JOINERS_FD, ENDPOINT_BACKLOG);
    launch->error =
        kernel_unchecked(SYS_execve, launch->arguments[0], launch->arguments, launch->environment);
    return 127;
}

/* The keeper, which is the collector's parent. It never execs, so it sends the host no SIGCHLD and
 * no wait sees it. It exits at once, unless the orphaned collector would then become the host's
 * child, or be taken by systemd for the service's main process. */
static int keep_collector(void *value) {
    struct launch *launch = value;
    bool stays = launch->keeper_stays;
    kernel(SYS_setsid);
    if (__clone(become_collector, launch->collector_stack + HELPER_STACK_BYTES,
                CLONE_VM | CLONE_VFORK | SIGCHLD, launch) < 0)
        launch->error = -EAGAIN;
    if (stays) {
        close_from(0);
        kernel(SYS_chdir, "/");
        kernel(SYS_prctl, PR_SET_NAME, "proftop-keeper");
        launch->is_done = true;
        kernel(SYS_wait4, -1, NULL, 0, NULL);
    }
    return 0;
}

static bool adopts_orphans(void) {
    int is_subreaper = 0;
    kernel(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || kernel(SYS_getpid) == 1;
}

static bool is_passed_on(const char *variable) {
    return strncmp(variable, "LD_PRELOAD=", 11) != 0 && strncmp(variable, "LD_AUDIT=", 9) != 0;
}

static void describe(struct launch *launch, const char *program, const char *socket,
                     const struct settings *settings) {
    snprintf(launch->history, sizeof launch->history, "%u", settings->history_mib);
    const char *flags[MAX_FLAGS][2] = {{"--socket", socket},
                                       {"--history", launch->history},
                                       {"--output", settings->output},
                                       {"--incidents", settings->incidents},
                                       {"--when", settings->when}};
    const char **next = launch->arguments;
    *next++ = program;
    for (size_t i = 0; i < MAX_FLAGS; i++)
        if (flags[i][1]) {
            *next++ = flags[i][0];
            *next++ = flags[i][1];
        }
    size_t count = 0;
    for (char **variable = environ; variable && *variable && count < MAX_VARIABLES - 1; variable++)
        if (is_passed_on(*variable))
            launch->environment[count++] = *variable;
}

int collector_launch(const char *program, const struct endpoint *endpoint,
                     const struct settings *settings, int viewers, int joiners) {
    struct launch *launch =
        kernel_map(NULL, sizeof *launch, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
    if (!launch)
        return -ENOMEM;
    describe(launch, program, endpoint->path, settings);
    launch->viewers = viewers;
    launch->joiners = joiners;
    launch->subgroup = forking_unit_subgroup();
    launch->keeper_stays = adopts_orphans() || forking_unit_nests();

    /* None of the host's handlers may run in a helper. */
    uint64_t all = ~UINT64_C(0), mask = 0;
    kernel(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof mask);
    int keeper = __clone(keep_collector, launch->keeper_stack + HELPER_STACK_BYTES,
                         launch->keeper_stays ? 0 : CLONE_VM | CLONE_VFORK, launch);
    if (keeper < 0)
        launch->error = -errno;
    else if (!launch->keeper_stays)
        kernel(SYS_wait4, keeper, NULL, __WCLONE, NULL);
    kernel(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);

    for (int i = 0;
         keeper > 0 && launch->keeper_stays && !launch->is_done && i < 4 * ANSWER_TIMEOUT_MS; i++)
        kernel_sleep(MS / 4);
    int error = (int)launch->error;
    kernel(SYS_munmap, launch, sizeof *launch);
    return error;
}
