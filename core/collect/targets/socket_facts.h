/* What the kernel tells of one socket, by whichever of three ways it was asked. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum socket_protocol { SOCKET_OTHER, SOCKET_TCP, SOCKET_UDP, SOCKET_UNIX };

/* The kernel's numbers for TCP, which the other protocols borrow. */
enum socket_state {
    SOCKET_UNREAD,
    SOCKET_ESTABLISHED,
    SOCKET_SYN_SENT,
    SOCKET_UNCONNECTED = 7,
    SOCKET_LISTENING = 10,
};

enum { UNIX_NAME_BYTES = 112, ENDPOINT_TEXT_BYTES = INET6_ADDRSTRLEN + 8 };

struct endpoint {
    struct in6_addr address; /* IPv4 is mapped into IPv6. */
    uint16_t port;
};

struct socket_facts {
    uint64_t inode;
    enum socket_protocol protocol;
    int family;
    enum socket_state state;
    struct endpoint local, peer;
    uint64_t peer_inode; /* Of a Unix socket; 0 where unknown, or not yet accepted. */
    pid_t peer_pid;      /* Of a Unix socket: who listened, or who connected; 0 where unknown. */
    /* Of a Unix socket: a path, "@abstract", or NULL. Borrowed for the length of a call. */
    const char *name, *peer_name;
};

/* One of the kernel's tables of sockets. */
struct socket_table {
    enum socket_protocol protocol;
    int family;
};

struct socket_visitor {
    void (*visit)(void *context, const struct socket_facts *facts);
    void *context;
};

/* `address` has 4 bytes or 16, as `family` says. */
struct endpoint endpoint_make(int family, const void *address, uint16_t port);
/* False where it is neither IPv4 nor IPv6. */
bool endpoint_of_address(const struct sockaddr_storage *address, struct endpoint *endpoint);
bool endpoint_is_wildcard(const struct endpoint *endpoint);
/* "10.0.0.7:5432" or "[::1]:5432"; with a port of 0, the bare address. */
void endpoint_format(const struct endpoint *endpoint, char text[ENDPOINT_TEXT_BYTES]);
/* Spells `size` bytes of sun_path. Returns `name`, or NULL where the socket has none. */
const char *unix_name_format(const char *path, size_t size, char name[UNIX_NAME_BYTES]);
/* As ss spells it, in lower case; NULL where it was not read. */
const char *socket_state_name(enum socket_state state);
