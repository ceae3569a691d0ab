#include "core/collect/targets/sockets.h"

#include "core/base/seccomp_trial.h"
#include "core/base/text.h"
#include "core/collect/targets/socket_copy.h"
#include "core/collect/targets/socket_tables.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MIN_SOCKETS_TO_TIDY = 4096, MAX_SOCKETS = 1 << 18, MAX_LISTENERS = 1 << 16, MAX_MISSES = 8 };

#define UNUSED_LIFETIME (30 * SECOND)
/* How old a state may be, and the peer of a socket that can connect elsewhere. */
#define MAX_STATE_AGE SECOND
/* A port that was seen listening is taken to be so for this long. */
#define LISTENER_LIFETIME (10 * SECOND)

struct reading_context {
    struct sockets *sockets;
    uint64_t network;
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

static void drop_unused(struct sockets *sockets, int64_t now) {
    size_t kept = 0;
    map_clear(&sockets->positions);
    array_each (socket, &sockets->known) {
        if (now - MAX(socket->used_at, socket->read_at) < UNUSED_LIFETIME &&
            kept < MAX_SOCKETS / 4) {
            sockets->known.items[kept++] = *socket;
            map_set(&sockets->positions, socket->facts.inode, kept);
        } else {
            free_names(socket);
        }
    }
    sockets->tidy_count = sockets->known.count = kept;
}

/* Port 0 stands for the namespace's listeners as a whole: when they were last read. */
static uint64_t listener_key(uint64_t network, uint16_t port) {
    return network << 16 | port;
}

static void note_listener(struct sockets *sockets, uint64_t network, uint16_t port, int64_t now) {
    if (sockets->listeners.count >= MAX_LISTENERS)
        map_clear(&sockets->listeners);
    map_set(&sockets->listeners, listener_key(network, port), (uint64_t)now);
}

static bool has_listener(const struct sockets *sockets, uint64_t network, uint16_t port) {
    int64_t seen_at = (int64_t)map_get(&sockets->listeners, listener_key(network, port));
    int64_t read_at = (int64_t)map_get(&sockets->listeners, listener_key(network, 0));
    return port && seen_at && read_at - seen_at < LISTENER_LIFETIME;
}

/* Each way of asking knows some things that the others do not, and those are kept. */
static void remember(void *context, const struct socket_facts *facts) {
    const struct reading_context *reading = context;
    struct sockets *sockets = reading->sockets;
    if (facts->protocol == SOCKET_TCP && facts->state == SOCKET_LISTENING)
        note_listener(sockets, reading->network, facts->local.port, reading->now);
    if (!facts->inode ||
        (sockets->known.count >= MAX_SOCKETS && !find_known(sockets, facts->inode)))
        return;
    struct known_socket *socket =
        map_item(&sockets->positions, &sockets->known, facts->inode, (struct known_socket){0});
    struct socket_facts old = socket->facts;
    set_name(&old.name, facts->name);
    set_name(&old.peer_name, facts->peer_name);
    socket->facts = *facts;
    socket->facts.name = old.name;
    socket->facts.peer_name = old.peer_name;
    socket->facts.peer_pid = facts->peer_pid ?: old.peer_pid;
    socket->facts.peer_inode = facts->peer_inode ?: old.peer_inode;
    socket->network = reading->network;
    socket->read_at = reading->now;
    socket->listed_at = reading->is_table ? reading->now : socket->listed_at;
}

static uint64_t network_at(const char *path) {
    char link[48] = "";
    return readlink(path, link, sizeof link - 1) > 0 ? fd_link_inode(link, "net") : 0;
}

static uint64_t network_of(pid_t task) {
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/ns/net", task);
    return network_at(path);
}

static uint64_t own_network(void) {
    static uint64_t own;
    return own = own ?: network_at("/proc/self/ns/net");
}

/* -1 where sock_diag cannot tell of that namespace. */
static int diag_for(struct sockets *sockets, uint64_t network) {
    if (network != own_network())
        return -1;
    sockets->diag = sockets->has_tried_diag ? sockets->diag : socket_diag_open();
    sockets->has_tried_diag = true;
    return sockets->diag;
}

/* Leaves it unnamed, as SOCKET_OTHER, where the kernel may not be asked. */
static void read_protocol(pid_t task, int fd, struct known_socket *socket) {
    static const char *const prefixes[] = {
        [SOCKET_TCP] = "tcp", [SOCKET_UDP] = "udp", [SOCKET_UNIX] = "unix"};
    char path[48], name[PROTOCOL_NAME_BYTES] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", task, fd);
    if (seccomp_trial_survives(SYS_getxattr))
        getxattr(path, "system.sockprotoname", name, sizeof name - 1);
    for (size_t i = 0; i < sizeof name; i++)
        socket->other_protocol[i] = (char)tolower((unsigned char)name[i]);
    for (enum socket_protocol protocol = SOCKET_TCP; protocol < SOCKET_PROTOCOLS; protocol++)
        if (text_starts_with(socket->other_protocol, prefixes[protocol]))
            socket->facts.protocol = protocol;
}

static void read_table(struct reading_context reading, pid_t task, enum socket_protocol protocol) {
    struct socket_visitor visitor = {remember, &reading};
    reading.is_table = true;
    if (!socket_diag_list(diag_for(reading.sockets, reading.network), protocol, visitor))
        socket_tables_list(task, protocol, visitor);
    if (protocol == SOCKET_TCP)
        note_listener(reading.sockets, reading.network, 0, reading.now);
}

static void read_tables(struct reading_context reading, struct lookup *lookup, uint64_t inode) {
    enum socket_protocol wanted = find_known(reading.sockets, inode)->facts.protocol;
    int64_t began = budget_clock();
    for (enum socket_protocol protocol = SOCKET_TCP; protocol < SOCKET_PROTOCOLS; protocol++)
        if (!wanted || wanted == protocol)
            read_table(reading, lookup->task, protocol);
    budget_charge(lookup->budget, began);
    struct known_socket *socket = find_known(reading.sockets, inode);
    bool is_listed = socket->listed_at == reading.now;
    socket->misses = is_listed ? 0 : (uint8_t)MIN(socket->misses + 1, MAX_MISSES);
    socket->listed_at = socket->read_at = reading.now;
    /* The tables lack a TCP socket that has not connected yet, or that was reset. */
    if (!is_listed && socket->facts.state)
        socket->facts.state = SOCKET_UNCONNECTED;
}

/* A table brings its listeners with it. A copy does not. */
static void look_for_listener(struct reading_context reading, struct lookup *lookup,
                              struct endpoint local) {
    struct sockets *sockets = reading.sockets;
    if (has_listener(sockets, reading.network, local.port))
        return;
    enum diag_answer answer = socket_diag_is_listening(diag_for(sockets, reading.network), &local);
    if (answer == DIAG_YES)
        note_listener(sockets, reading.network, local.port, reading.now);
    bool was_read = map_get(&sockets->listeners, listener_key(reading.network, 0));
    if (answer != DIAG_UNKNOWN || (was_read && !budget_allows(lookup->budget)))
        return;
    int64_t began = budget_clock();
    socket_tables_list_listeners(lookup->task, (struct socket_visitor){remember, &reading});
    note_listener(sockets, reading.network, 0, reading.now);
    budget_charge(lookup->budget, began);
}

static bool is_stale(const struct known_socket *socket, const struct lookup *lookup, int64_t now) {
    const struct socket_facts *facts = &socket->facts;
    int64_t age = now - socket->read_at;
    if (!facts->protocol && socket->other_protocol[0])
        return false;
    if (!socket->read_at)
        return true;
    if (socket->misses)
        return lookup->is_waited_on || age > TICK_INTERVAL << socket->misses;
    bool may_connect = facts->protocol == SOCKET_UDP || facts->state == SOCKET_UNCONNECTED ||
                       facts->state == SOCKET_SYN_SENT;
    return (may_connect && lookup->is_waited_on) ||
           ((may_connect || lookup->wants_state) && age > MAX_STATE_AGE);
}

/* The table alone tells which socket is at the other end of a pair; a copy alone, which process is
 * at the other end of a named socket, even where it is another user's. */
static void read_socket(struct sockets *sockets, struct lookup *lookup, int fd, uint64_t inode,
                        int64_t now) {
    struct reading_context reading = {sockets, network_of(lookup->task), now};
    enum socket_protocol protocol = find_known(sockets, inode)->facts.protocol;
    bool is_copied = lookup->is_waited_on && protocol &&
                     socket_copy_read(lookup->process, fd, inode, protocol,
                                      (struct socket_visitor){remember, &reading});
    struct known_socket *socket = find_known(sockets, inode);
    if (is_copied) {
        socket->misses = 0;
        if (protocol == SOCKET_TCP && socket->facts.state != SOCKET_LISTENING)
            look_for_listener(reading, lookup, socket->facts.local);
    } else if ((!socket->listed_at || now - socket->listed_at > TICK_INTERVAL << socket->misses) &&
               lookup_may_spend(lookup)) {
        read_tables(reading, lookup, inode);
    }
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

static struct known_socket *complete_unix(struct sockets *sockets, struct lookup *lookup,
                                          uint64_t inode, int64_t now) {
    struct known_socket *socket = find_known(sockets, inode);
    char name[PROCESS_NAME_BYTES];
    bool knows_peer = socket->facts.peer_inode || sockets_name_peer(socket, name);
    if (socket->facts.state == SOCKET_ESTABLISHED && !knows_peer &&
        diag_for(sockets, socket->network) >= 0 &&
        (!socket->listed_at || now - socket->listed_at > MAX_STATE_AGE) && lookup_may_spend(lookup))
        read_tables((struct reading_context){sockets, socket->network, now}, lookup, inode);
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
    if (!socket && sockets->known.count >= MIN_SOCKETS_TO_TIDY + 2 * sockets->tidy_count)
        drop_unused(sockets, now);
    if (!socket) {
        socket = map_item(&sockets->positions, &sockets->known, inode,
                          (struct known_socket){.facts.inode = inode});
        read_protocol(lookup->task, fd, socket);
    }
    bool is_first_wait = lookup->is_waited_on && !socket->was_waited_on;
    socket->was_waited_on |= is_first_wait;
    socket->used_at = now;
    if (is_stale(socket, lookup, now) || (is_first_wait && socket->facts.protocol == SOCKET_UNIX)) {
        read_socket(sockets, lookup, fd, inode, now);
        socket = find_known(sockets, inode);
    }
    if (socket->facts.protocol == SOCKET_UNIX)
        return complete_unix(sockets, lookup, inode, now);
    if (socket->facts.protocol == SOCKET_TCP)
        socket->is_accepted |= has_listener(sockets, socket->network, socket->facts.local.port);
    return socket;
}

enum diag_answer sockets_spoke_last(struct sockets *sockets, uint64_t inode) {
    const struct known_socket *socket = find_known(sockets, inode);
    return socket && socket->facts.protocol == SOCKET_TCP
               ? socket_diag_spoke_last(diag_for(sockets, socket->network), &socket->facts)
               : DIAG_UNKNOWN;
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
