/* Signals sent to a command that has no screen. With a launched program they are that program's;
 * otherwise they ask us to finish. */
#pragma once

#include "tui/source/source.h"

/* Starts to hold signals back. Returns a descriptor that is readable while any wait. */
int interrupts_catch(bool has_command);
/* Deals with those that wait. Returns whether we were asked to finish. */
bool interrupts_handle(int fd, struct source *source);
/* Lets signals end us again. */
void interrupts_release(int fd);
/* Waits for a launched program to end, passing signals on. */
void interrupts_outwait_command(int fd, struct source *source);
