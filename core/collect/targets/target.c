#include "core/collect/targets/target.h"

#include "core/base/text.h"
#include "core/collect/state/thread.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>

enum { FIRST_EPHEMERAL_PORT = 32768 };

/* A tag has only so many values. There is no end to temporary files or to clients, so past these
 * they are named more loosely, which leaves room for a peer that turns slow next week. */
enum { MAX_FILES = 1024, MAX_FOLDERS = 256, MAX_CLIENTS = 512 };

/* At the very most, 0.85% of a core for waits and 0.2% for listings; and 1% more while the machine
 * has few sockets. */
void targets_init(struct targets *targets) {
    *targets = (struct targets){.sockets = {.for_brief = {2000}, .for_direct = {100}},
                                .for_waits = {.tables = {250}, .searches = {1000}},
                                .for_epoll = {500},
                                .for_traffic = {1000},
                                .for_listings = {.tables = {650}, .searches = {2000}}};
}

void targets_free(struct targets *targets) {
    sockets_free(&targets->sockets);
    holders_free(&targets->holders);
    array_free(&targets->file_locks.text);
    map_free(&targets->files);
    map_free(&targets->folders);
    map_free(&targets->clients);
}

static struct targets *targets_of(const struct lookup *lookup) {
    return lookup->process->session->targets;
}

/* Leaves the long text alone, but for its first byte. */
static void clear(struct target *target) {
    memset(target, 0, offsetof(struct target, text) + 1);
}

__attribute__((format(printf, 3, 4))) static void say(struct target *target, enum target_kind kind,
                                                      const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(target->text, sizeof target->text, format, arguments);
    va_end(arguments);
    target->kind = kind;
}

static bool may_name(struct map *named, size_t limit, const char *text, size_t size) {
    uint64_t key = map_hash(text, size);
    if (named->count < limit)
        map_set(named, key, 1);
    return map_get(named, key);
}

static void say_path(const struct lookup *lookup, struct target *target, enum target_kind kind,
                     const char *word, const char *path) {
    struct targets *targets = targets_of(lookup);
    size_t folder = (size_t)(text_basename(path) - path);
    if (may_name(&targets->files, MAX_FILES, path, strlen(path)))
        say(target, kind, "%s %s", word, path);
    else
        say(target, kind, "%s %.*s*", word,
            may_name(&targets->folders, MAX_FOLDERS, path, folder) ? (int)folder : 0, path);
}

static void add_other_end(struct target *target, struct holder holder) {
    size_t used = strlen(target->text);
    target->other_end = holder.pid;
    target->is_to_descendant = holder.is_descendant;
    target->may_change = true;
    if (holder.pid)
        snprintf(target->text + used, sizeof target->text - used, " (%s)", holder.name);
}

static void name_inet(const struct lookup *lookup, const struct known_socket *socket,
                      bool is_writing, struct target *target) {
    const struct socket_facts *facts = &socket->facts;
    const char *protocol = facts->protocol == SOCKET_TCP ? "tcp" : "udp";
    char peer[ENDPOINT_TEXT_BYTES];
    endpoint_format(
        &(struct endpoint){facts->peer.address, socket->is_accepted ? 0 : facts->peer.port}, peer);
    /* The kernel binds a socket that sends before it is bound, to any address and a new port. */
    bool is_port_chosen = facts->local.port && (facts->local.port < FIRST_EPHEMERAL_PORT ||
                                                !endpoint_is_wildcard(&facts->local));
    if (facts->state == SOCKET_LISTENING)
        say(target, TARGET_LISTENER, "listen :%u", facts->local.port);
    else if (socket->is_accepted && is_writing &&
             may_name(&targets_of(lookup)->clients, MAX_CLIENTS, peer, strlen(peer)))
        say(target, TARGET_CLIENT, "client %s of :%u", peer, facts->local.port);
    else if (socket->is_accepted)
        say(target, TARGET_CLIENT, "clients of :%u", facts->local.port);
    else if (facts->peer.port)
        say(target, TARGET_PEER, "%s %s", protocol, peer);
    else if (facts->protocol == SOCKET_UDP && is_port_chosen)
        say(target, TARGET_LISTENER, "udp :%u", facts->local.port);
    else
        say(target, TARGET_SOCKET, "%s", protocol);
}

static struct holder find_unix_peer(struct lookup *lookup, const struct known_socket *socket,
                                    int fd) {
    struct holder holder = {socket->facts.peer_pid};
    char link[32];
    if (sockets_name_peer(socket, holder.name))
        return holder;
    if (!socket->facts.peer_inode)
        return (struct holder){0};
    snprintf(link, sizeof link, "socket:[%" PRIu64 "]", socket->facts.peer_inode);
    return holders_find(&targets_of(lookup)->holders, lookup,
                        &(struct wanted_holder){link, HOLDS_SOCKET, .own_fd = fd});
}

static void name_unix(struct lookup *lookup, const struct known_socket *socket,
                      const struct descriptor_use *use, struct target *target) {
    const struct socket_facts *facts = &socket->facts;
    bool has_peer = facts->state == SOCKET_ESTABLISHED;
    if (facts->name && !has_peer)
        say(target, TARGET_LISTENER, "listen %s", facts->name);
    else if (socket->is_accepted)
        say(target, TARGET_CLIENT, use->is_writing ? "client of %s" : "clients of %s", facts->name);
    else if (facts->peer_name)
        say(target, TARGET_PEER, "unix %s", facts->peer_name);
    else
        say(target, has_peer ? TARGET_PIPE : TARGET_SOCKET, "unix");
    if (has_peer)
        add_other_end(target, find_unix_peer(lookup, socket, use->fd));
}

static void name_socket(struct lookup *lookup, const struct descriptor_use *use,
                        struct target *target) {
    const struct known_socket *socket =
        sockets_find(&targets_of(lookup)->sockets, lookup, use->fd, target->inode);
    target->socket_state = socket_state_name(socket->facts.state);
    if (socket->facts.protocol == SOCKET_UNIX)
        name_unix(lookup, socket, use, target);
    else if (socket->facts.protocol)
        name_inet(lookup, socket, use->is_writing, target);
    else
        say(target, TARGET_SOCKET, "%s", *socket->protocol_name ? socket->protocol_name : "socket");
}

static void name_pipe(struct lookup *lookup, const struct descriptor_use *use,
                      struct target *target) {
    struct wanted_holder wanted = {use->link, use->is_writing ? HOLDS_READ_END : HOLDS_WRITE_END,
                                   .own_fd = use->fd};
    if (target->inode)
        say(target, TARGET_PIPE, "pipe");
    else
        say_path(lookup, target, TARGET_PIPE, "pipe", use->link);
    add_other_end(target, holders_find(&targets_of(lookup)->holders, lookup, &wanted));
}

static int64_t number_in_info(pid_t task, int fd, const char *label) {
    struct buffer info = {0};
    int64_t number = fd_read_info(task, fd, &info) ? fd_info_number(info.items, label) : 0;
    array_free(&info);
    return number;
}

static void name_pidfd(const struct lookup *lookup, int fd, struct target *target) {
    pid_t pid = (pid_t)number_in_info(lookup->task, fd, "\nPid:");
    struct task_stat stat;
    target->other_end = pid > 0 && proc_read_stat_of(pid, pid, &stat) ? pid : 0;
    target->may_change = true;
    if (target->other_end)
        say(target, TARGET_PROCESS, "%s %s",
            stat.parent == lookup->process->proc_pid ? "child" : "process", stat.name);
    else
        say(target, TARGET_PROCESS, "pidfd");
}

/* The link is such as "anon_inode:[eventfd]", "anon_inode:inotify" or "net:[4026531840]". */
static void name_event(const struct lookup *lookup, const struct descriptor_use *use,
                       struct target *target) {
    const char *name = use->link;
    if (text_starts_with(name, "anon_inode:"))
        name += strlen("anon_inode:");
    name += *name == '[';
    if (text_starts_with(name, "pidfd"))
        name_pidfd(lookup, use->fd, target);
    else if (text_starts_with(name, "eventpoll"))
        say(target, TARGET_EVENT, "epoll");
    else
        say(target, TARGET_EVENT, "%.*s", (int)strcspn(name, ":]"), name);
}

void target_of_use(struct lookup *lookup, const struct descriptor_use *use, struct target *target) {
    clear(target);
    if ((target->inode = fd_link_inode(use->link, "socket")))
        name_socket(lookup, use, target);
    else if ((target->inode = fd_link_inode(use->link, "pipe")) || use->is_fifo)
        name_pipe(lookup, use, target);
    else if (use->link[0] == '/')
        say_path(lookup, target, TARGET_FILE, "file", use->link);
    else
        name_event(lookup, use, target);
    target->is_device = fd_link_is_device(use->link);
    target->is_pending = lookup->waiting_for;
}

bool target_of_descriptor(const struct process *process, int fd, struct target *target) {
    const struct thread *thread = thread_any_live(process);
    struct lookup lookup = {process, thread ? thread->files.tid : process->proc_pid,
                            &process->session->targets->for_listings, .wants_state = true};
    struct fd_link link;
    if (!fd_read_link(lookup.task, fd, &link))
        return false;
    bool is_writing = fd_link_inode(link.text, "pipe") && fd_access(lookup.task, fd) == S_IWUSR;
    target_of_use(&lookup, &(struct descriptor_use){fd, link.text, is_writing}, target);
    return true;
}

void target_of_path(struct lookup *lookup, const struct descriptor_use *use,
                    struct target *target) {
    clear(target);
    say_path(lookup, target, use->is_fifo ? TARGET_PIPE : TARGET_FILE,
             use->is_fifo ? "pipe" : "file", use->link);
}

/* /proc/locks gives the process that took a lock. That is its holder too, unless the lock goes with
 * an open file; and then it is still the best guess where the holder may not be looked at. */
void target_of_file_lock(struct lookup *lookup, const struct descriptor_use *use,
                         struct target *target) {
    struct targets *targets = targets_of(lookup);
    uint64_t inode = (uint64_t)number_in_info(lookup->task, use->fd, "\nino:");
    struct blocking_lock lock;
    clear(target);
    say_path(lookup, target, TARGET_FILE, "flock", use->link);
    if (file_locks_find(&targets->file_locks, lookup, inode, &lock)) {
        struct wanted_holder wanted = {use->link, HOLDS_LOCK, lock.range, use->fd, lock.taken_by};
        struct holder holder = {0};
        if (lock.is_by_file)
            holder = holders_find(&targets->holders, lookup, &wanted);
        if (!holder.pid && fd_read_process_name(lock.taken_by, holder.name))
            holder.pid = lock.taken_by;
        add_other_end(target, holder);
    }
    target->is_pending = lookup->waiting_for;
}

bool target_of_address(const struct sockaddr_storage *address, size_t size, struct target *target) {
    size_t start = offsetof(struct sockaddr_un, sun_path);
    char text[MAX(ENDPOINT_TEXT_BYTES, UNIX_NAME_BYTES)];
    struct endpoint peer;
    clear(target);
    if (endpoint_of_address(address, &peer)) {
        endpoint_format(&peer, text);
        say(target, TARGET_PEER, "tcp %s", text);
    } else if (address->ss_family == AF_UNIX && size > start &&
               unix_name_format((const char *)address + start, size - start, text)) {
        say(target, TARGET_PEER, "unix %s", text);
    }
    return target->text[0];
}
