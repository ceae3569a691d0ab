#include "core/collect/targets/socket_copy.h"

#include "core/base/file.h"
#include "core/base/seccomp_trial.h"
#include "core/collect/state/thread.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

struct answers {
    struct sockaddr_storage local, peer;
    socklen_t local_size, peer_size;
    struct ucred credentials;
    int protocol, is_listening;
    uint8_t tcp_state; /* The first byte of struct tcp_info. */
};

static bool get_option(int copy, int level, int name, void *value, socklen_t size) {
    return getsockopt(copy, level, name, value, &size) == 0;
}

/* None of these calls changes the socket. SO_ERROR, for one, would. */

static void ask_unix(int copy, struct answers *answers) {
    answers->peer_size = sizeof answers->peer;
    if (getpeername(copy, (struct sockaddr *)&answers->peer, &answers->peer_size) < 0)
        answers->peer_size = 0;
    get_option(copy, SOL_SOCKET, SO_ACCEPTCONN, &answers->is_listening, sizeof(int));
    get_option(copy, SOL_SOCKET, SO_PEERCRED, &answers->credentials, sizeof(struct ucred));
}

static void ask_inet(int copy, struct answers *answers) {
    /* Unlike getpeername, this answers while the socket is connecting. It takes the exact size. */
    get_option(copy, SOL_SOCKET, SO_PEERNAME, &answers->peer, answers->local_size);
    if (get_option(copy, IPPROTO_TCP, TCP_INFO, &answers->tcp_state, 1))
        answers->protocol = IPPROTO_TCP;
    else
        get_option(copy, SOL_SOCKET, SO_PROTOCOL, &answers->protocol, sizeof(int));
}

/* fstat comes second: the descriptor may by now be a file's, on a file system that hangs. */
static enum copy_result ask(int copy, uint64_t inode, struct answers *answers) {
    struct stat status;
    answers->local_size = sizeof answers->local;
    if (getsockname(copy, (struct sockaddr *)&answers->local, &answers->local_size) < 0)
        return errno == ENOTSOCK ? COPY_TOO_LATE : COPY_REFUSED;
    if (fstat(copy, &status) < 0 || status.st_ino != inode)
        return COPY_TOO_LATE;
    (answers->local.ss_family == AF_UNIX ? ask_unix : ask_inet)(copy, answers);
    return COPY_READ;
}

static void try_calls(void) {
    syscall(SYS_pidfd_getfd, -1, 0, 0);
    ask(-1, 0, &(struct answers){0});
    ask_unix(-1, &(struct answers){0});
    ask_inet(-1, &(struct answers){0});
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

/* The kernel copies from the first thread's table, which goes when that thread exits. */
static bool has_first_thread(const struct process *process) {
    const struct thread *first = thread_find(process, process->own_pid);
    return first && thread_is_live(first);
}

enum copy_result socket_copy_read(const struct process *process, int fd, uint64_t inode,
                                  struct socket_visitor visitor) {
    struct answers answers = {0};
    if (!may_copy(process))
        return COPY_REFUSED;
    int copy = (int)syscall(SYS_pidfd_getfd, process->pidfd, fd, 0);
    if (copy < 0)
        return errno == EBADF && has_first_thread(process) ? COPY_TOO_LATE : COPY_REFUSED;
    enum copy_result result = ask(copy, inode, &answers);
    close(copy);
    if (result != COPY_READ)
        return result;

    char name[UNIX_NAME_BYTES], peer_name[UNIX_NAME_BYTES];
    struct socket_facts facts = {.inode = inode, .family = answers.local.ss_family};
    bool has_peer = answers.peer_size;
    if (facts.family == AF_UNIX) {
        facts.protocol = SOCKET_UNIX;
        facts.name = unix_name(&answers.local, answers.local_size, name);
        facts.peer_name = unix_name(&answers.peer, answers.peer_size, peer_name);
        /* The id is in our own pid namespace, which is not always that of /proc. */
        facts.peer_pid = process->pid == process->proc_pid ? answers.credentials.pid : 0;
    } else if (endpoint_of_address(&answers.local, &facts.local) &&
               (answers.protocol == IPPROTO_TCP || answers.protocol == IPPROTO_UDP)) {
        facts.protocol = answers.protocol == IPPROTO_TCP ? SOCKET_TCP : SOCKET_UDP;
        has_peer = endpoint_of_address(&answers.peer, &facts.peer);
    } else {
        return COPY_REFUSED;
    }
    facts.state = facts.protocol == SOCKET_TCP ? answers.tcp_state
                  : answers.is_listening       ? SOCKET_LISTENING
                  : has_peer                   ? SOCKET_ESTABLISHED
                                               : SOCKET_UNCONNECTED;
    visitor.visit(visitor.context, &facts);
    return COPY_READ;
}
