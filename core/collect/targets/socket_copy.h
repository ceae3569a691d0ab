/* Asks a socket about itself, through a copy of its descriptor that is closed microseconds later.
 *
 * While a copy exists, the host's close does not end the connection, nor take it out of an epoll
 * set, which could then report a socket that the host has forgotten. So this is only for a socket
 * that a thread is waiting on by itself, never for a member of an epoll set or for a listing. */
#pragma once

#include "core/collect/state/process.h"
#include "core/collect/targets/socket_facts.h"

enum copy_result {
    COPY_REFUSED,  /* The kernel forbids it, or the protocol is another. */
    COPY_TOO_LATE, /* The descriptor is no longer that of `inode`. */
    COPY_READ,
};

enum copy_result socket_copy_read(const struct process *process, int fd, uint64_t inode,
                                  struct socket_visitor visitor);
