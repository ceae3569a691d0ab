/* Drives the sources: between ticks it drains them, and at a tick it closes the batch. */
#pragma once

#include "core/collect/state/session.h"

/* Reads perf events and every ring. Returns whether a ring is filling fast. */
bool tick_drain(struct session *session);
/* `own_cpu` is what proftop itself has used since the last tick. Where no process is left, the last
 * ones are shown as they were just before they ended. Returns the slice, which the history owns. */
struct slice *tick_cut(struct session *session, int64_t own_cpu);

/* How long a batch may last while nobody reads the stream. */
int64_t tick_interval_unwatched(const struct session *session);
size_t tick_living_processes(const struct session *session);
