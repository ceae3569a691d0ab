#include "core/collect/targets/sockets.h"

#include "core/base/seccomp_trial.h"
#include "core/base/text.h"
#include "core/collect/targets/socket_copy.h"
#include "core/collect/targets/socket_tables.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MIN_SOCKETS_TO_TIDY = 4096, MAX_SOCKETS = 1 << 18, MAX_LISTENERS = 1 << 16, MAX_MISSES = 8 };

#define UNUSED_LIFETIME (30 * SECOND)
/* How old a state may be, and the peer of a socket that can connect elsewhere. */
#define MAX_STATE_AGE SECOND
/* A listener's connections may be met for the first time this long after it has closed. */
#define LISTENER_LIFETIME (10 * SECOND)

/* Where a table costs this much, sockets that have not lasted so long have a smaller budget of
 * their own. Most end before their turn, and would use up the budget that a stalled one needs. */
#define COSTLY_TABLE (3 * MILLISECOND)
#define LASTING_SOCKET (100 * MILLISECOND)

/* Of two names that begin alike, the longer comes first. */
static const struct {
    const char *name;
    struct socket_table table;
} tables[] = {
    {"tcpv6", {SOCKET_TCP, AF_INET6}}, {"tcp", {SOCKET_TCP, AF_INET}},
    {"udpv6", {SOCKET_UDP, AF_INET6}}, {"udp", {SOCKET_UDP, AF_INET}},
    {"unix", {SOCKET_UNIX, AF_UNIX}},
};

/* One occasion of asking the kernel. */
struct inquiry {
    struct sockets *sockets;
    uint64_t network;
    int family;
    int64_t now;
    bool is_table;
};

static struct known_socket *find_known(const struct sockets *sockets, uint64_t inode) {
    uint64_t position = map_get(&sockets->positions, inode);
    return position ? &sockets->known.items[position - 1] : NULL;
}

static void set_name(const char **kept, const char *name) {
    if (name && (!*kept || strcmp(*kept, name) != 0)) {
        free((char *)*kept);
        *kept = memory_copy_text(name);
    }
}

static void free_names(struct known_socket *socket) {
    free((char *)socket->facts.name);
    free((char *)socket->facts.peer_name);
}

/* Where there are very many, those that a table brought and nobody asked for go too. */
static void drop_unused(struct sockets *sockets, int64_t now) {
    size_t kept = 0;
    bool is_crowded = sockets->known.count > MAX_SOCKETS / 2;
    map_clear(&sockets->positions);
    array_each (socket, &sockets->known) {
        int64_t needed_at = is_crowded ? socket->used_at : MAX(socket->used_at, socket->read_at);
        if (needed_at && now - needed_at < UNUSED_LIFETIME && kept < MAX_SOCKETS * 3 / 4) {
            sockets->known.items[kept++] = *socket;
            map_set(&sockets->positions, socket->facts.inode, kept);
        } else {
            free_names(socket);
        }
    }
    sockets->tidy_count = sockets->known.count = kept;
}

/* Port 0 stands for the listeners as a whole: when they were last read. */
static uint64_t listener_key(const struct inquiry *inquiry, uint16_t port) {
    return inquiry->network << 24 | (uint64_t)inquiry->family << 16 | port;
}

static void note_listener(const struct inquiry *inquiry, uint16_t port) {
    struct map *listeners = &inquiry->sockets->listeners;
    if (listeners->count >= MAX_LISTENERS)
        map_clear(listeners);
    map_set(listeners, listener_key(inquiry, port), (uint64_t)inquiry->now);
}

static int64_t listener_seen_at(const struct inquiry *inquiry, uint16_t port) {
    return (int64_t)map_get(&inquiry->sockets->listeners, listener_key(inquiry, port));
}

static bool has_listener(const struct inquiry *inquiry, uint16_t port) {
    int64_t seen_at = listener_seen_at(inquiry, port);
    return port && seen_at && listener_seen_at(inquiry, 0) - seen_at < LISTENER_LIFETIME;
}

/* Each way of asking knows some things that the others do not, and those are kept. */
static void remember(void *context, const struct socket_facts *facts) {
    const struct inquiry *inquiry = context;
    struct sockets *sockets = inquiry->sockets;
    if (inquiry->is_table && facts->protocol == SOCKET_TCP && facts->state == SOCKET_LISTENING)
        note_listener(inquiry, facts->local.port);
    if (!facts->inode ||
        (sockets->known.count >= MAX_SOCKETS && !find_known(sockets, facts->inode)))
        return;
    struct known_socket *socket =
        map_item(&sockets->positions, &sockets->known, facts->inode, (struct known_socket){0});
    struct socket_facts old = socket->facts;
    set_name(&old.name, facts->name);
    set_name(&old.peer_name, facts->peer_name);
    socket->facts = *facts;
    socket->facts.family = facts->family ?: inquiry->family;
    socket->facts.name = old.name;
    socket->facts.peer_name = old.peer_name;
    socket->facts.peer_pid = facts->peer_pid ?: old.peer_pid;
    socket->facts.peer_inode = facts->peer_inode ?: old.peer_inode;
    socket->network = inquiry->network;
    socket->misses = 0;
    socket->read_at = inquiry->now;
    socket->listed_at = inquiry->is_table ? inquiry->now : socket->listed_at;
}

static uint64_t network_at(const char *path) {
    char link[48] = "";
    return readlink(path, link, sizeof link - 1) > 0 ? fd_link_inode(link, "net") : 0;
}

static uint64_t network_of(struct sockets *sockets, pid_t task, int64_t now) {
    if (task != sockets->latest.task || now - sockets->latest.read_at > TICK_INTERVAL) {
        char path[48];
        snprintf(path, sizeof path, "/proc/%d/ns/net", task);
        sockets->latest = (__typeof__(sockets->latest)){task, network_at(path), now};
    }
    return sockets->latest.network;
}

/* -1 where sock_diag cannot tell of that namespace. */
static int diag_for(struct sockets *sockets, uint64_t network) {
    if (!sockets->has_tried_diag) {
        sockets->has_tried_diag = true;
        sockets->own_network = network_at("/proc/self/ns/net");
        sockets->diag = socket_diag_open();
    }
    return network == sockets->own_network ? sockets->diag : -1;
}

/* False where it has been closed. It stays without a name where the kernel may not be asked. */
static bool read_protocol(pid_t task, int fd, struct known_socket *socket) {
    char path[48], name[PROTOCOL_NAME_BYTES] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", task, fd);
    if (seccomp_trial_survives(SYS_getxattr) &&
        getxattr(path, "system.sockprotoname", name, sizeof name - 1) < 0 && errno == ENOENT)
        return false;
    for (size_t i = 0; i < sizeof name; i++)
        socket->protocol_name[i] = (char)tolower((unsigned char)name[i]);
    for (size_t i = 0; i < COUNT_OF(tables) && !socket->facts.family; i++)
        if (text_starts_with(socket->protocol_name, tables[i].name)) {
            socket->facts.protocol = tables[i].table.protocol;
            socket->facts.family = tables[i].table.family;
        }
    return true;
}

static void read_table(struct inquiry inquiry, pid_t task, struct socket_table table) {
    struct socket_visitor visitor = {remember, &inquiry};
    inquiry.family = table.family;
    inquiry.is_table = true;
    if (!socket_diag_list(diag_for(inquiry.sockets, inquiry.network), table, visitor))
        socket_tables_list(task, table, visitor);
    if (table.protocol == SOCKET_TCP)
        note_listener(&inquiry, 0);
}

/* Reads the table that the socket is in, or all of them where its protocol is unknown. */
static void read_tables(struct inquiry inquiry, struct lookup *lookup, uint64_t inode) {
    struct known_socket *socket = find_known(inquiry.sockets, inode);
    struct socket_table wanted = {socket->facts.protocol, socket->facts.family};
    bool may_be_brief = inquiry.sockets->table_cost > COSTLY_TABLE && !lookup->wants_state &&
                        inquiry.now - socket->met_at < LASTING_SOCKET;
    struct budget *budget = may_be_brief ? &inquiry.sockets->for_brief : &lookup->budgets->tables;
    if (lookup->is_waited_on && inquiry.sockets->table_cost <= COSTLY_TABLE &&
        budget_allows(&inquiry.sockets->for_direct))
        budget = &inquiry.sockets->for_direct;
    if (socket->listed_at && inquiry.now - socket->listed_at < TICK_INTERVAL << socket->misses)
        return;
    if (!budget_allows(budget)) {
        lookup->waiting_for = &lookup->budgets->tables;
        return;
    }
    int64_t began = budget_clock();
    if (wanted.protocol)
        read_table(inquiry, lookup->task, wanted);
    for (size_t i = 0; i < COUNT_OF(tables) && !wanted.protocol; i++)
        read_table(inquiry, lookup->task, tables[i].table);
    inquiry.sockets->table_cost = budget_clock() - began;
    budget_charge(budget, began);
    socket = find_known(inquiry.sockets, inode);
    if (socket->listed_at == inquiry.now)
        return;
    socket->misses = (uint8_t)MIN(socket->misses + 1, MAX_MISSES);
    socket->listed_at = socket->read_at = inquiry.now;
    /* A table lacks a TCP socket that was reset. */
    if (socket->facts.state && socket->facts.protocol == SOCKET_TCP)
        socket->facts.state = SOCKET_UNCONNECTED;
}

static bool is_stale(const struct known_socket *socket, const struct lookup *lookup, int64_t now) {
    const struct socket_facts *facts = &socket->facts;
    if (!facts->protocol && socket->protocol_name[0])
        return false;
    bool may_connect = facts->protocol == SOCKET_UDP || facts->state == SOCKET_UNREAD ||
                       facts->state == SOCKET_UNCONNECTED || facts->state == SOCKET_SYN_SENT;
    return !facts->state || (may_connect && lookup->is_waited_on) ||
           ((may_connect || lookup->wants_state) && now - socket->read_at > MAX_STATE_AGE);
}

static void read_socket(struct sockets *sockets, struct lookup *lookup, int fd, uint64_t inode,
                        int64_t now) {
    struct inquiry inquiry = {sockets, network_of(sockets, lookup->task, now), .now = now};
    struct known_socket *socket = find_known(sockets, inode);
    if (!socket->facts.protocol && !read_protocol(lookup->task, fd, socket))
        return;
    if (socket->facts.protocol || !socket->protocol_name[0])
        read_tables(inquiry, lookup, inode);
}

/* Linux names a socket that is bound without a name "@" and five hex digits. */
static bool is_chosen_name(const char *name) {
    return name &&
           !(name[0] == '@' && strlen(name) == 6 && strspn(name + 1, "0123456789abcdef") == 5);
}

/* Both ends of a pair have its maker's credentials. A listener may have those of init, which made
 * it for a service, or of a parent that has ended. */
bool sockets_name_peer(const struct known_socket *socket, char name[PROCESS_NAME_BYTES]) {
    const struct socket_facts *facts = &socket->facts;
    return (facts->name || facts->peer_name) && facts->peer_pid > 1 &&
           fd_read_process_name(facts->peer_pid, name);
}

/* No table has the peer of a connection that is not yet accepted or is in another namespace, nor
 * the process at any. A brief connection is not copied, since it is likely to be closed meanwhile.
 */
static void copy_once(struct inquiry inquiry, struct lookup *lookup, int fd, uint64_t inode) {
    struct known_socket *socket = find_known(inquiry.sockets, inode);
    const struct socket_facts *facts = &socket->facts;
    const struct known_socket *peer = find_known(inquiry.sockets, facts->peer_inode);
    bool is_pair = peer && !facts->name && !peer->facts.name;
    if (!lookup->is_waited_on || socket->was_copied || facts->state != SOCKET_ESTABLISHED ||
        is_pair)
        return;
    if (inquiry.now - socket->met_at < LASTING_SOCKET || !budget_allows(&lookup->budgets->tables)) {
        if (!peer && !facts->name)
            lookup->waiting_for = &lookup->budgets->tables;
        return;
    }
    int64_t began = budget_clock();
    socket->was_copied = true;
    socket_copy_read(lookup, fd, inode, (struct socket_visitor){remember, &inquiry});
    budget_charge(&lookup->budgets->tables, began);
}

/* Only sock_diag tells which socket is at the other end. An accepted one has its listener's name.
 */
static struct known_socket *complete_unix(struct inquiry inquiry, struct lookup *lookup, int fd,
                                          uint64_t inode) {
    struct sockets *sockets = inquiry.sockets;
    copy_once(inquiry, lookup, fd, inode);
    struct known_socket *socket = find_known(sockets, inode);
    char name[PROCESS_NAME_BYTES];
    if (socket->facts.state == SOCKET_ESTABLISHED && !socket->facts.peer_inode &&
        diag_for(sockets, inquiry.network) >= 0 && !sockets_name_peer(socket, name))
        read_tables(inquiry, lookup, inode);
    socket = find_known(sockets, inode);
    const struct known_socket *peer = find_known(sockets, socket->facts.peer_inode);
    if (peer)
        set_name(&socket->facts.peer_name, peer->facts.name);
    socket->is_accepted =
        is_chosen_name(socket->facts.name) && !is_chosen_name(socket->facts.peer_name);
    return socket;
}

const struct known_socket *sockets_find(struct sockets *sockets, struct lookup *lookup, int fd,
                                        uint64_t inode) {
    int64_t now = clock_now();
    struct known_socket *socket = find_known(sockets, inode);
    if (!socket) {
        if (sockets->known.count >= MIN(MIN_SOCKETS_TO_TIDY + 2 * sockets->tidy_count, MAX_SOCKETS))
            drop_unused(sockets, now);
        socket = map_item(&sockets->positions, &sockets->known, inode,
                          (struct known_socket){.facts.inode = inode, .met_at = now});
    }
    if (is_stale(socket, lookup, now)) {
        read_socket(sockets, lookup, fd, inode, now);
        socket = find_known(sockets, inode);
    }
    socket->used_at = now;
    struct inquiry inquiry = {sockets, socket->network, socket->facts.family, now};
    if (socket->facts.protocol == SOCKET_UNIX)
        return complete_unix(inquiry, lookup, fd, inode);
    /* A connection was accepted if its own port is a listener's. */
    socket->is_accepted |=
        socket->facts.protocol == SOCKET_TCP && has_listener(&inquiry, socket->facts.local.port);
    return socket;
}

enum traffic sockets_traffic(struct sockets *sockets, uint64_t inode) {
    const struct known_socket *socket = find_known(sockets, inode);
    return socket && socket->facts.protocol == SOCKET_TCP
               ? socket_diag_traffic(diag_for(sockets, socket->network), &socket->facts)
               : TRAFFIC_UNKNOWN;
}

void sockets_free(struct sockets *sockets) {
    array_each (socket, &sockets->known)
        free_names(socket);
    array_free(&sockets->known);
    map_free(&sockets->positions);
    map_free(&sockets->listeners);
    if (sockets->has_tried_diag && sockets->diag >= 0)
        close(sockets->diag);
}
