/* Remembers sockets by inode, which a new socket does not share with a closed one, as it may its
 * descriptor. The kernel cannot be asked by inode, so a socket that is not known takes a whole
 * table. */
#pragma once

#include "core/collect/targets/fd_files.h"
#include "core/collect/targets/lookup.h"
#include "core/collect/targets/socket_diag.h"

enum { PROTOCOL_NAME_BYTES = 16 };

struct known_socket {
    struct socket_facts facts;               /* It owns the names. */
    char protocol_name[PROTOCOL_NAME_BYTES]; /* The kernel's, such as "tcpv6"; or empty. */
    bool is_accepted;                        /* It came from a listener. */
    bool was_copied;
    uint8_t misses;   /* How many tables in a row have lacked it. */
    uint64_t network; /* The inode of the namespace where it was looked for. */
    int64_t met_at;
    int64_t read_at, listed_at, used_at; /* In any way; by a table; by a caller. */
};

struct sockets {
    ARRAY(struct known_socket) known;
    struct map positions;
    size_t tidy_count;    /* How many were left when the unused were last dropped. */
    struct map listeners; /* By namespace, family and TCP port: when it was last seen listening. */
    int64_t table_cost;   /* The CPU time that the last table took. */
    struct budget
        for_brief; /* For costly tables, on behalf of sockets that have only just been met. */
    struct budget for_direct; /* For cheap tables, where a thread waits on the socket itself. */
    struct {
        pid_t task;
        uint64_t network;
        int64_t read_at;
    } latest; /* The namespace of the last task that was asked about. */
    int diag;
    uint64_t own_network;
    bool has_tried_diag;
};

/* Its state is SOCKET_UNREAD where only the protocol is known. Valid until the next call. */
const struct known_socket *sockets_find(struct sockets *sockets, struct lookup *lookup, int fd,
                                        uint64_t inode);
/* Names the process at the other end of a Unix socket, where its credentials tell. */
bool sockets_name_peer(const struct known_socket *socket, char name[PROCESS_NAME_BYTES]);
/* Of a socket that has been found. Unknown but for TCP. */
enum traffic sockets_traffic(struct sockets *sockets, uint64_t inode);
void sockets_free(struct sockets *sockets);
