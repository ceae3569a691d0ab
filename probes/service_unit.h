/* What the files of the systemd service that we run in say. Not for signal handlers. */
#pragma once

#include <stdbool.h>

/* All false outside a service, and where its files cannot be read. */
struct service_unit {
    bool kills_clone, kills_write;
    bool guesses_main_pid; /* Type=forking, with no PIDFile=. */
    char group[512];       /* Its control group, from the root of the unified hierarchy. */
};

/* Calls only what the loader has, and getdents64 where the unit has a folder of drop-ins. */
void service_unit_read(struct service_unit *unit);
