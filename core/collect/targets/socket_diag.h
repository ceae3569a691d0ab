/* Asks the kernel's sock_diag, which knows the sockets of our own network namespace. */
#pragma once

#include "core/collect/targets/socket_facts.h"

enum diag_answer { DIAG_UNKNOWN, DIAG_NO, DIAG_YES };

/* Returns -1 where netlink is forbidden. The functions below take that too, and fail. */
int socket_diag_open(void);
/* False where the kernel has no sock_diag for the protocol. */
bool socket_diag_list(int diag, struct socket_table table, struct socket_visitor visitor);
/* Whether the last data on a TCP connection went from this end to the peer, not counting a reply
 * that has just come and is still unread. */
enum diag_answer socket_diag_spoke_last(int diag, const struct socket_facts *facts);
