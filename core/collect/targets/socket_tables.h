/* Reads /proc/PID/net, which works in any network namespace. It is six times slower than sock_diag,
 * and does not give a Unix socket's peer. */
#pragma once

#include "core/collect/targets/socket_facts.h"

void socket_tables_list(pid_t task, struct socket_table table, struct socket_visitor visitor);

/* One line of such a table, without its newline. A Unix socket's name points into the line. */
bool socket_tables_parse(const char *line, enum socket_protocol protocol,
                         struct socket_facts *facts);
