#include "tui/source/attach.h"

#include "core/base/file.h"
#include "tui/source/child.h"
#include "tui/source/install_paths.h"
#include "tui/source/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define RING_FILE "/memfd:proftop-ring"
#define LIBRARY_FILE "libproftop.so"

enum { MAX_ANCESTORS = 64, VIEWER_FD = 3, RING_TRIES = 10, RING_PAUSE_US = 50000 };

/* The inode of the next ring in the text of a maps file, from `*at` on; 0 after the last. */
static unsigned long next_ring(const char **at) {
    const char *name = strstr(*at, RING_FILE), *field = name;
    if (!name)
        return 0;
    while (field > *at && field[-1] == ' ')
        field--;
    while (field > *at && field[-1] != ' ')
        field--;
    *at = name + strlen(RING_FILE);
    return strtoul(field, NULL, 10);
}

static bool maps_ring(pid_t pid, unsigned long ring, struct buffer *scratch) {
    processes_read(pid, "maps", scratch);
    const char *at = scratch->items;
    for (unsigned long inode; (inode = next_ring(&at));)
        if (inode == ring)
            return true;
    return false;
}

/* Takes the path as that process sees it, which may be in another mount namespace. */
static int connect_as_seen_by(pid_t pid, const char *path) {
    if (!path)
        return -1;
    struct buffer through = {0};
    buffer_format(&through, "/proc/%d/%s/%s", pid, path[0] == '/' ? "root" : "cwd", path);
    int fd = sockets_connect(through.items);
    array_free(&through);
    return fd >= 0 || path[0] != '/' ? fd : sockets_connect(path);
}

/* Finds the collector that maps the same ring. */
static int find_by_ring(unsigned long ring, struct buffer *scratch) {
    process_list all = {0};
    processes_list(&all);
    int fd = -1;
    array_each (info, &all)
        if (fd < 0 && processes_is_collector(info) && maps_ring(info->pid, ring, scratch))
            fd = connect_as_seen_by(info->pid, processes_collector_socket(info->pid, scratch));
    array_free(&all);
    return fd;
}

static int connect_to_default(const struct process_info *info, struct buffer *scratch) {
    int fd = -1;
    for (size_t choice = 0; choice < SOCKET_FOLDERS && fd < 0; choice++) {
        struct path_text folder;
        if (!sockets_folder(choice, info->user, &folder))
            continue;
        scratch->count = 0;
        buffer_format(scratch, "%s/%d.sock", folder.text, info->pid);
        fd = sockets_connect(scratch->items);
    }
    return fd;
}

/* For a collector whose maps we may not read, or that has yet to map the ring. */
static int find_by_name(pid_t pid, struct buffer *scratch) {
    int fd = connect_as_seen_by(pid, processes_variable(pid, "PROFTOP_SOCKET", scratch));
    struct process_info info = {.parent = pid};
    for (int i = 0; fd < 0 && i < MAX_ANCESTORS && processes_inspect(info.parent, &info); i++)
        fd = connect_to_default(&info, scratch);
    return fd;
}

/* A process that has only just started, or called exec, has the library before it has its ring. */
static unsigned long await_ring(pid_t pid, struct buffer *scratch) {
    for (int tries = 0;; tries++) {
        processes_read(pid, "maps", scratch);
        unsigned long ring = next_ring(&(const char *){scratch->items});
        if (ring || tries == RING_TRIES ||
            (!strstr(scratch->items, LIBRARY_FILE) &&
             !strstr(processes_variable(pid, "LD_PRELOAD", scratch) ?: "", LIBRARY_FILE)))
            return ring;
        usleep(RING_PAUSE_US);
    }
}

int attach_find_collector(pid_t pid) {
    struct process_info info;
    /* A collector maps rings too, but they are those of other processes. */
    if (processes_inspect(pid, &info) && processes_is_collector(&info))
        return -1;
    struct buffer scratch = {0};
    unsigned long ring = await_ring(pid, &scratch);
    int fd = ring ? find_by_ring(ring, &scratch) : -1;
    if (ring && fd < 0)
        fd = find_by_name(pid, &scratch);
    array_free(&scratch);
    return fd;
}

/* Leaves only null standard streams, and `fd` where the collector expects it. */
static void detach(int fd) {
    setsid();
    child_unblock_signals();
    dup2(fd, VIEWER_FD);
    fcntl(VIEWER_FD, F_SETFD, 0);
    int null = open("/dev/null", O_RDWR);
    for (int standard = 0; standard < VIEWER_FD; standard++)
        dup2(null, standard);
    closefrom(VIEWER_FD + 1);
}

static _Noreturn void become_collector(const char *program, int fd, pid_t pid,
                                       const struct source_settings *settings) {
    char target[16];
    snprintf(target, sizeof target, "%d", pid);
    const char *flags[][2] = {{"--attach", target},
                              {"--hz", settings->hz},
                              {"--history", settings->history},
                              {"--probes", settings->probes},
                              {"--incidents", settings->incidents},
                              {"--when", settings->when}};
    const char *arguments[2 + 2 * COUNT_OF(flags)] = {program}, **next = arguments + 1;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (flags[i][1]) {
            *next++ = flags[i][0];
            *next++ = flags[i][1];
        }
    detach(fd);
    unsetenv("LD_PRELOAD");
    execv(program, (char *const *)arguments);
    _exit(127);
}

int attach_start_collector(pid_t pid, const struct source_settings *settings, struct error *error) {
    struct path_text program;
    int ends[2] = {-1, -1};
    if (!install_find_collector(&program, error) || !settings_prepare_incidents(settings, error))
        return -1;
    pid_t collector = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (collector == 0)
        become_collector(program.text, ends[1], pid, settings);
    if (collector < 0) {
        error_set(error, "cannot start the collector: %s", strerror(errno));
        close(ends[0]);
    }
    close(ends[1]);
    return collector < 0 ? -1 : ends[0];
}
