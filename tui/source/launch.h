/* Runs a command with the library preloaded. */
#pragma once

#include "tui/source/child.h"
#include "tui/source/source.h"

/* Returns a connection to the command's collector, or -1. */
int launch_preloaded(struct child *child, const struct source_request *request,
                     struct buffer *output, struct error *error);
