/* A profile's drop_frames and keep_frames: functions that pprof cuts off the leaf end of every
 * stack when it loads the file, such as the profiler's own signal handler. */
#pragma once

#include <regex.h>
#include <stdbool.h>

struct pruner {
    bool drops, keeps;
    regex_t drop, keep;
};

/* Returns false, and prunes nothing, where an expression is beyond the plain kind supported. */
bool pruner_init(struct pruner *pruner, const char *drop, const char *keep);
bool pruner_drops(const struct pruner *pruner, const char *function);
void pruner_free(struct pruner *pruner);
