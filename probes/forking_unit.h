/* When the launcher of a Type=forking service with no PIDFile= has exited, systemd takes for the
 * main process its one child in the service's control group. The collector must not be a second.
 *
 * Where we may, it goes into a group below, which systemd stops and counts but does not search.
 * Otherwise it is nested: it descends, through its keeper, from the daemon. A process cannot change
 * parents, so each candidate for the daemon starts a collector afresh. Not for signal handlers. */
#pragma once

#include <stdbool.h>

/* Finds out, once, whether this is such a service. */
void forking_unit_prepare(void);
/* The file by which the collector moves to its own group; NULL for none. */
const char *forking_unit_annex(void);
bool forking_unit_nests(void);

/* For the library's constructor: false where this process must start no collector. */
bool forking_unit_lets_start(void);
void forking_unit_before_fork(void);
/* For a fork's child: true where it must start afresh rather than join its parent's collector. */
bool forking_unit_passes_on(void);
/* True where an exit must not wait for the collector, lest systemd guess this process. */
bool forking_unit_hurries_exit(void);
/* Holds the launcher back until systemd will guess right. */
void forking_unit_before_exit(void);
