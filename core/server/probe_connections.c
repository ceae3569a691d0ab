#include "core/server/probe_connections.h"

#include "core/collect/lifecycle.h"
#include "core/collect/ring/spawns.h"
#include "core/server/event_loop.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { MAX_PENDING = 256, MAX_ANCESTORS = 32, MAX_LINEAGES = 256 };

#define GREETING_TIMEOUT (5 * SECOND)
#define LINEAGE_MEMORY (2 * SECOND)

bool peer_is_owner(const struct ucred *peer) {
    return peer->uid == 0 || peer->uid == geteuid();
}

static bool descends_from_watched(const struct session *session, pid_t pid) {
    struct task_stat stat;
    for (int i = 0; pid > 0 && i < MAX_ANCESTORS; i++) {
        const struct process *process = process_find(session, pid);
        if (process && !process->has_ended)
            return true;
        pid = proc_read_stat_of(pid, pid, &stat) ? stat.parent : 0;
    }
    return false;
}

static bool knows_lineage(const struct probe_connections *connections, const uint64_t secret[2]) {
    if (!secret[0])
        return false;
    array_each (process, &connections->session->processes)
        if (memcmp((*process)->probes.lineage, secret, sizeof(*process)->probes.lineage) == 0)
            return true;
    array_each (lineage, &connections->lineages)
        if (memcmp(lineage->secret, secret, sizeof lineage->secret) == 0)
            return true;
    return false;
}

/* A daemon's parent exits at once, and may be forgotten before the daemon's join is read. */
void probe_connections_remember_lineages(struct probe_connections *connections) {
    int64_t now = connections->session->now;
    array_keep(lineage, &connections->lineages, now - lineage->seen_at <= LINEAGE_MEMORY);
    array_each (process, &connections->session->processes) {
        const uint64_t *secret = (*process)->probes.lineage;
        if ((*process)->has_ended && connections->lineages.count < MAX_LINEAGES &&
            spawns_are_expected(*process))
            array_push(&connections->lineages, (struct lineage){{secret[0], secret[1]}, now});
    }
}

/* Returns the bytes received, and in `passed` a descriptor that came with them, or -1. */
static ssize_t receive(int fd, struct greeting *greeting, int *passed) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } rights = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){greeting, sizeof *greeting},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t got = recvmsg(fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    *passed = -1;
    if (got >= 0 && rights.header.cmsg_type == SCM_RIGHTS &&
        rights.header.cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(passed, rights.bytes + CMSG_LEN(0), sizeof *passed);
    return got;
}

/* Returns false while no greeting has come. Otherwise the connection is closed or passed on. */
static bool read_greeting(struct probe_connections *connections,
                          const struct probe_connection *connection) {
    struct greeting greeting;
    int passed;
    ssize_t got = receive(connection->fd, &greeting, &passed);
    if (got < 0 && errno == EAGAIN && connections->session->now < connection->deadline)
        return false;
    bool is_admitted =
        got == sizeof greeting && greeting.magic == RING_MAGIC && connection->peer.pid > 0 &&
        (peer_is_owner(&connection->peer) || knows_lineage(connections, greeting.lineage) ||
         descends_from_watched(connections->session, connection->peer.pid));
    struct process *process = process_find(connections->session, connection->peer.pid);
    if (is_admitted && greeting.kind != GREETING_JOIN && process) {
        api_requests_add(connections->requests, process, &greeting, connection->fd, passed);
        return true;
    }
    if (is_admitted && greeting.kind == GREETING_JOIN)
        lifecycle_join(connections->session, connection->peer.pid, &greeting, passed);
    if (passed >= 0)
        close(passed);
    close(connection->fd);
    return true;
}

void probe_connections_read(struct probe_connections *connections) {
    array_keep(each, &connections->pending, !read_greeting(connections, each));
}

void probe_connections_add(struct probe_connections *connections, int fd, struct ucred peer) {
    struct probe_connection connection = {fd, peer, connections->session->now + GREETING_TIMEOUT};
    /* Earlier connections first: a fork's join must come before that of its exec. */
    probe_connections_read(connections);
    if (read_greeting(connections, &connection))
        return;
    /* Strangers, who can connect but will not be admitted, must not crowd the owner out. */
    if (connections->pending.count >= (peer_is_owner(&peer) ? 2 : 1) * MAX_PENDING) {
        close(fd);
        return;
    }
    event_loop_watch(fd, EPOLLIN, (struct wake){WAKE_PROBES});
    array_push(&connections->pending, connection);
}

void probe_connections_free(struct probe_connections *connections) {
    array_each (connection, &connections->pending)
        close(connection->fd);
    array_free(&connections->pending);
    array_free(&connections->lineages);
}
