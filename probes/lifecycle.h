/* Starting and stopping the probes, and following forks and the exit. Not for signal handlers. */
#pragma once

#include "probes/api.h"
#include "probes/endpoint.h"

/* Joins the collector at the settings' socket, after starting one where there is none. On failure
 * `problem` says why. The caller holds the API's lock, or is the library's constructor. */
enum proftop_status lifecycle_start(const struct settings *settings, char *problem, size_t size);
void lifecycle_stop(void);
/* Turns the probes off for good; for seccomp, which is inherited, in the programs that this one
 * starts too. */
void lifecycle_mute(enum trouble cause);

const char *lifecycle_socket_path(void);
/* Sends a request, with `fd` unless that is -1. Returns the connection, or -1. */
int lifecycle_ask(struct greeting *request, int fd);
