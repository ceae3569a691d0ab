/* Runs a command with the library preloaded. */
#pragma once

#include "tui/source/child.h"
#include "tui/source/settings.h"

/* Returns a connection to the command's collector, or -1. */
int launch_preloaded(struct child *child, char *const *command, bool captures_output,
                     const struct source_settings *settings, struct buffer *output,
                     struct error *error);
