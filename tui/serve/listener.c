#include "tui/serve/listener.h"

#include "tui/source/settings.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { BACKLOG = 128 };

/* Copies the host without its brackets, and returns what follows it. */
static const char *split_host(const char *address, char host[NI_MAXHOST]) {
    bool is_bracketed = address[0] == '[' && strchr(address, ']');
    int length = (int)strcspn(address += is_bracketed, is_bracketed ? "]" : ":");
    snprintf(host, NI_MAXHOST, "%.*s", length, address);
    return address + length + is_bracketed;
}

bool listener_parse(struct listener *listener, const char *address, struct error *error) {
    *listener = (struct listener){.host = "127.0.0.1", .fd = -1};
    const char *port = address;
    if (strchr(address, ':')) {
        port = split_host(address, listener->host);
        port += *port == ':';
    }
    int64_t number;
    if (!settings_parse_number(port, 0, UINT16_MAX, &number, error))
        return fail(error, "--listen: give HOST:PORT, such as 127.0.0.1:6060, not '%s'", address);
    snprintf(listener->port, sizeof listener->port, "%d", (int)number);
    return true;
}

static bool is_loopback_number(const char *host) {
    struct in_addr four;
    struct in6_addr six;
    return (inet_pton(AF_INET, host, &four) == 1 && ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, host, &six) == 1 &&
            (IN6_IS_ADDR_LOOPBACK(&six) ||
             (IN6_IS_ADDR_V4MAPPED(&six) && six.s6_addr[12] == IN_LOOPBACKNET)));
}

static int listen_on(const struct addrinfo *address) {
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, BACKLOG) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static void describe(struct listener *listener) {
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST] = "";
    if (getsockname(listener->fd, (struct sockaddr *)&bound, &size) == 0)
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, listener->port,
                    sizeof listener->port, NI_NUMERICHOST | NI_NUMERICSERV);
    listener->is_loopback = is_loopback_number(host);
    snprintf(listener->url, sizeof listener->url,
             strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s", host, listener->port);
}

bool listener_open(struct listener *listener, struct error *error) {
    struct addrinfo *found, hints = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
    int code = getaddrinfo(*listener->host ? listener->host : NULL, listener->port, &hints, &found);
    if (code != 0)
        return fail(error, "cannot find the host %s: %s; give --listen an address of this machine",
                    listener->host, gai_strerror(code));
    int cause = 0;
    for (const struct addrinfo *at = found; at && listener->fd < 0 && cause != EADDRINUSE;
         at = at->ai_next) {
        listener->fd = listen_on(at);
        cause = errno;
    }
    freeaddrinfo(found);
    if (listener->fd < 0)
        return fail(error, "cannot listen on %s:%s: %s; choose another with --listen HOST:PORT",
                    listener->host, listener->port, strerror(cause));
    describe(listener);
    return true;
}

bool listener_admits(const struct listener *listener, const char *host_header) {
    char host[NI_MAXHOST];
    /* Only browsers can be rebound, and they always send the header. */
    if (!listener->is_loopback || !host_header)
        return true;
    const char *port = split_host(host_header, host);
    return !port[strspn(port, ":0123456789")] &&
           (is_loopback_number(host) || strcasecmp(host, "localhost") == 0 ||
            strcasecmp(host, listener->host) == 0);
}
