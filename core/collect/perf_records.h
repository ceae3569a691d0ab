/* Turns the kernel's perf records into counts, threads and mappings. */
#pragma once

#include "core/collect/perf_events.h"

void perf_records_apply(struct perf_events *events, const void *record, int64_t time);
