/* Asks the kernel's sock_diag, which knows the sockets of our own network namespace. */
#pragma once

#include "core/collect/targets/socket_facts.h"
#include "core/model/traffic.h"

/* Returns -1 where netlink is forbidden. The functions below take that too, and fail. */
int socket_diag_open(void);
/* False where the kernel has no sock_diag for the protocol. */
bool socket_diag_list(int diag, struct socket_table table, struct socket_visitor visitor);
/* Of a TCP connection. A reply that has just come, and is still unread, does not count. */
enum traffic socket_diag_traffic(int diag, const struct socket_facts *facts);
