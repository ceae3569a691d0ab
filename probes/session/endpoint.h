/* Where a collector is found: its socket for viewers, and an abstract one for joining that needs no
 * file, so that it can be reached after a chroot or a change of user. Not for signal handlers. */
#pragma once

#include "probes/base/settings.h"

#include <sys/types.h>

enum {
    JOIN_NAME_BYTES = 64,
    /* For a burst of processes that keeps the collector off the CPU. */
    ENDPOINT_BACKLOG = 4096,
};

struct endpoint {
    char path[SOCKET_PATH_BYTES];
    char join_name[JOIN_NAME_BYTES];
    bool is_known; /* It was reached before, and ran as `owner`. */
    uid_t owner;
    pid_t collector_pid;
};

/* Sets an absolute path, by default one in the user's own folder. NULL, or the reason why not. */
const char *endpoint_choose(struct endpoint *endpoint, const char *path);
/* Returns a connection to a collector that we may trust with our stacks, or a negated error:
 * -ENOENT or -ECONNREFUSED for none, -EPERM for another user's, -EPROTO for another program's. */
int endpoint_connect(struct endpoint *endpoint);
/* Replaces a stale socket but nothing else. Returns 0, or a negated error: -EADDRINUSE where a
 * live socket is in the way, -ENOTSOCK for another kind of file. `joiners` may come back as -1. */
int endpoint_listen(struct endpoint *endpoint, int *viewers, int *joiners);
/* `fd` goes along unless it is -1. */
bool endpoint_send(int connection, const struct greeting *greeting, int fd);
/* Returns the bytes read: 0 at the end, after a failure, or when nothing came in time. */
size_t endpoint_receive(int connection, void *bytes, size_t size, int timeout_ms);
