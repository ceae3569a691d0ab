/* Asks a Unix socket for its peer's name and process, through a copy of its descriptor.
 *
 * While a copy exists, the host's close does not free the socket's address, nor take it out of an
 * epoll set, and the collector may lose its CPU meanwhile. So this is only for a connection, once,
 * and never for a member of an epoll set. At worst the peer sees the end of it a moment later. */
#pragma once

#include "core/collect/targets/lookup.h"
#include "core/collect/targets/socket_facts.h"

/* Visits nothing where the copy is forbidden or unsafe, or `fd` is no longer that of `inode`. */
void socket_copy_read(const struct lookup *lookup, int fd, uint64_t inode,
                      struct socket_visitor visitor);
