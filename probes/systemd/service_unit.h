/* What the files of the systemd service that we run in say. Not for signal handlers. */
#pragma once

#include <stdbool.h>

/* All false outside a service, and where its files cannot be read. */
struct service_unit {
    bool kills_clone, kills_write;
    bool guesses_main_pid; /* Type=forking, with no PIDFile=. */
    char group[512];       /* Its control group, from the root of the unified hierarchy. */
};

/* Makes only system calls that the loader has made, and getdents64 for a folder of drop-ins. */
void service_unit_read(struct service_unit *unit);
/* The same for the service that a cgroup path names. Overwrites that path. */
void service_unit_read_files(struct service_unit *unit, char *group);
