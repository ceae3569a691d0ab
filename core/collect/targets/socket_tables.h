/* Reads /proc/PID/net, which works in any network namespace. It is six times slower than sock_diag,
 * and does not give a Unix socket's peer. */
#pragma once

#include "core/collect/targets/socket_facts.h"

void socket_tables_list(pid_t task, struct socket_table table, struct socket_visitor visitor);
/* Only the TCP listeners. They come first, so this is quick however many connections there are. */
void socket_tables_list_listeners(pid_t task, int family, struct socket_visitor visitor);

/* One line of such a table, without its newline. A Unix socket's name points into the line. */
bool socket_tables_parse(const char *line, enum socket_protocol protocol,
                         struct socket_facts *facts);
