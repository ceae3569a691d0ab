/* Gets a collector for a process that is already there. */
#pragma once

#include "tui/source/settings.h"

#include <sys/types.h>

/* Connects to the collector that the process's own probes feed; -1 where it has none. */
int attach_find_collector(pid_t pid);
/* Starts one that watches from outside, until the returned connection closes; or returns -1. */
int attach_start_collector(pid_t pid, const struct source_settings *settings, struct error *error);
