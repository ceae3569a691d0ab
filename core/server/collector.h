/* The collector process: one loop that reads rings, looks at threads, cuts ticks and feeds viewers.
 */
#pragma once

#include "core/server/options.h"

/* Returns once the last process has gone, or for an attached one, the viewer. */
void collector_run(const struct collector_options *options);
