/* Finds the library and the collector, in the build tree or under any prefix. */
#pragma once

#include "tui/source/sockets.h"

/* A path that LD_PRELOAD can hold. */
bool install_find_library(struct path_text *path, struct error *error);
bool install_find_collector(struct path_text *path, struct error *error);
