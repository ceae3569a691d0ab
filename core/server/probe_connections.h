/* Connections from the probes: processes that join, and requests through the public interface.
 * Only the owner, root, and descendants of watched processes are admitted. */
#pragma once

#include "core/server/api_requests.h"

#include <sys/socket.h>

struct probe_connection {
    int fd;
    struct ucred peer;
    int64_t deadline;
};

struct probe_connections {
    struct session *session;
    struct api_requests *requests;
    ARRAY(struct probe_connection) pending; /* Connected, but yet to send their greeting. */
    ARRAY(struct lineage) lineages;
};

/* The secret of a process that was watched until a moment ago. */
struct lineage {
    uint64_t secret[2];
    int64_t seen_at;
};

void probe_connections_add(struct probe_connections *connections, int fd, struct ucred peer);
/* Reads the greetings that have come, and drops connections that stay silent. */
void probe_connections_read(struct probe_connections *connections);
/* Once a tick. */
void probe_connections_remember_lineages(struct probe_connections *connections);
void probe_connections_free(struct probe_connections *connections);

bool peer_is_owner(const struct ucred *peer);
