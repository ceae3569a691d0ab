/* The socket that `proftop serve` listens on, and who may address it. */
#pragma once

#include "core/base/error.h"

#include <netdb.h>

struct listener {
    char host[NI_MAXHOST], port[NI_MAXSERV]; /* No host: every IPv4 address. */
    char url[NI_MAXHOST + NI_MAXSERV + 16];  /* As bound, so with the real port for port 0. */
    bool is_loopback;
    int fd;
};

/* Takes "HOST:PORT", "[IPV6]:PORT", ":PORT" for all of IPv4, or "PORT" for loopback. */
bool listener_parse(struct listener *listener, const char *address, struct error *error);
bool listener_open(struct listener *listener, struct error *error);
/* Guards against DNS rebinding: on loopback, the Host header must name this machine. */
bool listener_admits(const struct listener *listener, const char *host_header);
