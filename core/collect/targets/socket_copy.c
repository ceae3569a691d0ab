#include "core/collect/targets/socket_copy.h"

#include "core/base/file.h"
#include "core/base/seccomp_trial.h"
#include "core/collect/targets/fd_files.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* A process with more is not searched for epoll sets, and so has no socket copied. */
enum { MAX_DESCRIPTORS = 1024 };

struct answers {
    struct sockaddr_storage local, peer;
    socklen_t local_size, peer_size;
    struct ucred credentials;
};

/* None of these calls changes the socket. SO_ERROR, for one, would. */
static bool ask_peer(int copy, struct answers *answers) {
    socklen_t size = sizeof answers->credentials;
    answers->peer_size = sizeof answers->peer;
    getsockopt(copy, SOL_SOCKET, SO_PEERCRED, &answers->credentials, &size);
    return getpeername(copy, (struct sockaddr *)&answers->peer, &answers->peer_size) == 0;
}

/* fstat comes second: the descriptor may by now be a file's, on a file system that hangs. */
static bool ask(int copy, uint64_t inode, struct answers *answers) {
    struct stat status;
    answers->local_size = sizeof answers->local;
    return getsockname(copy, (struct sockaddr *)&answers->local, &answers->local_size) == 0 &&
           fstat(copy, &status) == 0 && status.st_ino == inode && ask_peer(copy, answers);
}

static void try_calls(void) {
    syscall(SYS_pidfd_getfd, -1, 0, 0);
    ask(-1, 0, &(struct answers){0});
    ask_peer(-1, &(struct answers){0});
}

static void add_network_groups(const char *path, struct buffer *lines) {
    struct buffer text = {0};
    char *rest = file_read_all(path, &text, SIZE_MAX) ? text.items : NULL;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (strstr(line, "net_cls") || strstr(line, "net_prio"))
            buffer_add_text(lines, line);
    array_free(&text);
}

/* Under cgroup v1, a socket takes on the traffic class and priority of whoever gets a copy. */
static bool keeps_traffic_class(const struct process *process) {
    static bool has_no_classes;
    if (has_no_classes)
        return true;
    char path[48];
    struct buffer ours = {0}, theirs = {0};
    snprintf(path, sizeof path, "/proc/%d/cgroup", process->proc_pid);
    add_network_groups("/proc/self/cgroup", &ours);
    add_network_groups(path, &theirs);
    bool is_same = strcmp(buffer_text(&ours), buffer_text(&theirs)) == 0;
    has_no_classes = is_same && !ours.count;
    array_free(&ours);
    array_free(&theirs);
    return is_same;
}

static const char *unix_name(const struct sockaddr_storage *address, socklen_t size, char *name) {
    size_t start = offsetof(struct sockaddr_un, sun_path);
    return unix_name_format((const char *)address + start, size > start ? size - start : 0, name);
}

static bool may_copy(const struct process *process) {
    static bool is_tried, survives;
    survives = is_tried ? survives : seccomp_trial_survives_calls(try_calls);
    is_tried = true;
    return survives && process->pidfd >= 0 && keeps_traffic_class(process);
}

static bool is_epoll_with(pid_t task, int fd, uint64_t inode) {
    struct fd_link link;
    if (!fd_read_link(task, fd, &link) || strcmp(link.text, "anon_inode:[eventpoll]") != 0)
        return false;
    char member[32];
    struct buffer info = {0};
    snprintf(member, sizeof member, " ino:%" PRIx64 " ", inode);
    bool has_it = fd_read_info(task, fd, &info) && strstr(info.items, member);
    array_free(&info);
    return has_it;
}

static bool may_be_in_epoll_set(pid_t task, uint64_t inode) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", task);
    DIR *folder = fd_count(task) <= MAX_DESCRIPTORS ? opendir(path) : NULL;
    if (!folder)
        return true;
    bool is_member = false;
    for (const struct dirent *entry; !is_member && (entry = readdir(folder));)
        is_member = entry->d_name[0] != '.' &&
                    is_epoll_with(task, (int)strtol(entry->d_name, NULL, 10), inode);
    closedir(folder);
    return is_member;
}

/* The search takes a while, and the number may have gone to another file since. */
static bool is_still_at(pid_t task, int fd, uint64_t inode) {
    struct fd_link link;
    return fd_read_link(task, fd, &link) && fd_link_inode(link.text, "socket") == inode;
}

void socket_copy_read(const struct lookup *lookup, int fd, uint64_t inode,
                      struct socket_visitor visitor) {
    const struct process *process = lookup->process;
    struct answers answers = {0};
    if (!may_copy(process) || may_be_in_epoll_set(lookup->task, inode) ||
        !is_still_at(lookup->task, fd, inode))
        return;
    int copy = (int)syscall(SYS_pidfd_getfd, process->pidfd, fd, 0);
    if (copy < 0)
        return;
    bool is_read = ask(copy, inode, &answers);
    close(copy);
    if (!is_read)
        return;

    char name[UNIX_NAME_BYTES], peer_name[UNIX_NAME_BYTES];
    struct socket_facts facts = {
        .inode = inode,
        .protocol = SOCKET_UNIX,
        .family = AF_UNIX,
        .state = SOCKET_ESTABLISHED,
        .name = unix_name(&answers.local, answers.local_size, name),
        .peer_name = unix_name(&answers.peer, answers.peer_size, peer_name),
        /* The id is in our own pid namespace, which is not always that of /proc. */
        .peer_pid = process->pid == process->proc_pid ? answers.credentials.pid : 0,
    };
    visitor.visit(visitor.context, &facts);
}
