/* Finds the library and the collector, in the build tree or under any prefix. */
#pragma once

#include "tui/source/sockets.h"

/* A path that LD_PRELOAD can hold. */
bool pieces_find_library(struct path_text *path, struct error *error);
bool pieces_find_collector(struct path_text *path, struct error *error);
