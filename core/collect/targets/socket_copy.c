#include "core/collect/targets/socket_copy.h"

#include "core/base/file.h"
#include "core/base/seccomp_trial.h"
#include "core/collect/targets/fd_files.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

struct answers {
    struct sockaddr_storage local, peer;
    socklen_t local_size, peer_size;
    struct ucred credentials;
    int is_listening;
    uint8_t tcp_state; /* The first byte of struct tcp_info. */
};

static void get_option(int copy, int level, int name, void *value, socklen_t size) {
    getsockopt(copy, level, name, value, &size);
}

/* None of these changes the socket. SO_ERROR, for one, would. */
static void ask(int copy, enum socket_protocol protocol, struct answers *answers) {
    answers->local_size = answers->peer_size = sizeof answers->local;
    getsockname(copy, (struct sockaddr *)&answers->local, &answers->local_size);
    if (protocol == SOCKET_UNIX) {
        if (getpeername(copy, (struct sockaddr *)&answers->peer, &answers->peer_size) < 0)
            answers->peer_size = 0;
        get_option(copy, SOL_SOCKET, SO_ACCEPTCONN, &answers->is_listening, sizeof(int));
        get_option(copy, SOL_SOCKET, SO_PEERCRED, &answers->credentials, sizeof(struct ucred));
        return;
    }
    /* Unlike getpeername, this answers while the socket is connecting. It takes the exact size. */
    get_option(copy, SOL_SOCKET, SO_PEERNAME, &answers->peer, answers->local_size);
    if (protocol == SOCKET_TCP)
        get_option(copy, IPPROTO_TCP, TCP_INFO, &answers->tcp_state, 1);
}

static void try_calls(void) {
    syscall(SYS_pidfd_getfd, -1, 0, 0);
    ask(-1, SOCKET_UNIX, &(struct answers){0});
    ask(-1, SOCKET_TCP, &(struct answers){0});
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

/* Not fstat: the descriptor may by now be a file's, on a file system that hangs. */
static bool is_socket(int copy, uint64_t inode) {
    char path[48], link[48] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    return readlink(path, link, sizeof link - 1) > 0 && fd_link_inode(link, "socket") == inode;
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

bool socket_copy_read(const struct process *process, int fd, uint64_t inode,
                      enum socket_protocol protocol, struct socket_visitor visitor) {
    struct answers answers = {0};
    int copy = may_copy(process) ? (int)syscall(SYS_pidfd_getfd, process->pidfd, fd, 0) : -1;
    bool is_same = copy >= 0 && is_socket(copy, inode);
    if (is_same)
        ask(copy, protocol, &answers);
    file_close(&copy);
    if (!is_same)
        return false;

    char name[UNIX_NAME_BYTES], peer_name[UNIX_NAME_BYTES];
    struct socket_facts facts = {.inode = inode, .protocol = protocol};
    bool has_peer = answers.peer_size;
    if (protocol == SOCKET_UNIX) {
        facts.name = unix_name(&answers.local, answers.local_size, name);
        facts.peer_name = unix_name(&answers.peer, answers.peer_size, peer_name);
        /* The id is in our own pid namespace, which is not always that of /proc. */
        facts.peer_pid = process->pid == process->proc_pid ? answers.credentials.pid : 0;
    } else {
        endpoint_of_address(&answers.local, &facts.local);
        has_peer = endpoint_of_address(&answers.peer, &facts.peer);
    }
    facts.state = protocol == SOCKET_TCP ? answers.tcp_state
                  : answers.is_listening ? SOCKET_LISTENING
                  : has_peer             ? SOCKET_ESTABLISHED
                                         : SOCKET_UNCONNECTED;
    visitor.visit(visitor.context, &facts);
    return true;
}
