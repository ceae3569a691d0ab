/* Starts the collector, as a process that the host cannot see. Not for signal handlers. */
#pragma once

#include "probes/session/endpoint.h"

/* The library's own file, as it was named to the loader. */
const char *collector_library_name(void);
/* Fills `path`, of PATH_MAX bytes. False where the collector is not beside the library. */
bool collector_find(char *path);
/* Why collector_launch gave that error. */
const char *collector_explain(const char *program, int error);
/* Returns 0 or a negated error. The caller still closes the two sockets. */
int collector_launch(const char *program, const struct endpoint *endpoint,
                     const struct settings *settings, int viewers, int joiners);
