/* The two listening sockets: takes their connections, and sorts viewers from processes. */
#pragma once

#include "core/server/callers.h"
#include "core/server/viewers.h"

/* `listener` is VIEWERS_FD or JOINERS_FD. */
void doors_admit(int listener, struct callers *callers, struct viewers *viewers);
