/* What a stack comes to in one table cell, and whether a search finds it. */
#pragma once

#include "core/analysis/pattern.h"
#include "core/model/model.h"

const char *frame_module_name(const struct model *model, frame_id frame);
/* Whether it is in libc, libstdc++, the loader or the vDSO. */
bool frame_is_system(const struct model *model, frame_id frame);
/* The innermost function; or the innermost outside the system's, which says why a thread waits. */
const char *stack_summary_function(const struct model *model, stack_id stack, bool skips_system);
bool stack_summary_matches(const struct model *model, stack_id stack,
                           const struct pattern *pattern);
