/* Closes the batch being gathered, and appends it to the model's history. */
#pragma once

#include "core/collect/sampler.h"

/* `own_cpu` is what proftop itself has used since the last tick. Where no process is left, the last
 * ones are shown as they were just before they ended. Returns the slice, which the history owns. */
struct slice *tick_cut(struct sampler *sampler, int64_t own_cpu);

size_t tick_living_processes(const struct sampler *sampler);
