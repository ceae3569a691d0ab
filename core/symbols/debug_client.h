/* Asks the debug worker for the files, lines, inlined functions and better names of frames. No
 * debug information is read until a viewer or a file needs it. */
#pragma once

#include "core/symbols/binaries.h"

#include <sys/types.h>

struct debug_client {
    struct binaries *binaries;
    pid_t worker;
    int fd;                            /* To poll; -1 while there is no worker. */
    ARRAY(struct debug_request) asked; /* Sent, and not yet replied to. */
    struct buffer replies;
    int64_t last_used, cpu_of_ended;
};

void debug_client_init(struct debug_client *client, struct binaries *binaries);
/* Reads replies and, if `is_wanted`, sends more requests. Never blocks. */
void debug_client_work(struct debug_client *client, bool is_wanted);
bool debug_client_is_idle(const struct debug_client *client);
/* Works until all is answered, or until the deadline. */
void debug_client_finish(struct debug_client *client, int64_t deadline);
void debug_client_stop(struct debug_client *client);
/* The CPU time of all its workers so far. */
int64_t debug_client_cpu_time(const struct debug_client *client);
