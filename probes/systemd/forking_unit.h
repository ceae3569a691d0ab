/* For a Type=forking service with no PIDFile=, systemd guesses the main process when the launcher
 * exits: its only child in the service's cgroup. The collector must not be a second such child.
 *
 * Where permitted, it moves to a cgroup below, which systemd stops and counts but does not search.
 * Otherwise it is nested: a descendant of the daemon, through its keeper. A process cannot change
 * parents, so each process that may become the daemon starts a new one. Not for signal handlers. */
#pragma once

#include <stdbool.h>

/* The file by which the collector moves to its own group; NULL for none. */
const char *forking_unit_subgroup(void);
bool forking_unit_nests(void); /* False until the call above, or the one below. */

/* For the library's constructor: false where this process must start no collector. */
bool forking_unit_lets_start(void);
void forking_unit_before_fork(void);
/* For a fork's child: true where it must start afresh rather than join its parent's collector. */
bool forking_unit_child_starts_afresh(void);
/* True where an exit must not wait for the collector: systemd might pick this process meanwhile. */
bool forking_unit_forbids_exit_wait(void);
/* Holds the launcher back until systemd will guess right. */
void forking_unit_before_exit(void);
