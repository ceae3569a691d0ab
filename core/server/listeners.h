/* The two listening sockets: takes their connections, and sorts viewers from processes. */
#pragma once

#include "core/server/probe_connections.h"
#include "core/server/viewers.h"

/* `listener` is VIEWERS_FD or JOINERS_FD. */
bool listeners_have_queue(int listener);
/* Takes a few connections, so that a burst cannot hold up the loop. */
void listeners_accept(int listener, struct probe_connections *connections, struct viewers *viewers);
