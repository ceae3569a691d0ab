/* The collector process: one loop that drives the session, and feeds viewers and files. */
#pragma once

#include "core/server/options.h"

/* Returns once the last process has gone, or for an attached one, the viewer. */
void collector_run(const struct collector_options *options);
