/* Signals in the commands that have no screen. They are forwarded to a launched program; without
 * one they end the capture. */
#pragma once

#include "tui/source/source.h"

/* Opens the source and blocks the signals. `*fd` is their signalfd. */
bool interrupts_open_source(struct source *source, const struct source_request *request, int *fd,
                            struct error *error);
/* Handles pending signals. Returns whether we were asked to finish. */
bool interrupts_handle(int fd, struct source *source);
/* From now on, a write to a pipe that nobody reads just fails. */
void interrupts_survive_sigpipe(void);
/* Waits for a launched program to end, and returns its status; 0 where there was none. */
int interrupts_close_source(struct source *source, int fd);
