/* Signals sent to a command that has no screen. With a launched program they are that program's;
 * otherwise they ask us to finish. */
#pragma once

#include "tui/source/source.h"

/* Opens the source and holds signals back; `*fd` is readable while any wait. */
bool interrupts_open_source(struct source *source, const struct source_request *request, int *fd,
                            struct error *error);
/* Deals with those that wait. Returns whether we were asked to finish. */
bool interrupts_handle(int fd, struct source *source);
/* From now on, a write to a pipe that nobody reads just fails. */
void interrupts_outlive_pipes(void);
/* Waits for a launched program to end, and returns its status; 0 where there was none. */
int interrupts_close_source(struct source *source, int fd);
