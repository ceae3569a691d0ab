/* Counts the children that watched processes started and that never joined. */
#pragma once

#include "core/collect/sampler.h"

/* Once a tick; with `is_final`, no more are waited for. Returns whether it found any. */
bool spawns_count_missing(struct sampler *sampler, bool is_final);
