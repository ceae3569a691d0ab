/* Watches a process that has no probes, and its descendants. It is never stopped or signalled. */
#pragma once

#include "core/base/error.h"
#include "core/collect/perf_events.h"

/* `events` has its sampler and callbacks set, and is otherwise zero. What is refused becomes a
 * notice. */
bool attach_process(struct sampler *sampler, struct perf_events *events, pid_t pid,
                    struct error *error);
/* Without perf events nothing tells us of new children, so this looks for them. */
void attach_find_children(struct sampler *sampler, struct perf_events *events);
