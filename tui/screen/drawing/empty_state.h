/* Says why there is nothing to show, and what to do about it. */
#pragma once

#include "tui/screen/state/viewer.h"

/* For an empty selection. */
void empty_state_draw(const struct viewer *viewer, struct rect area);
/* NULL where the probe is on; else a sentence that says how to get it. */
const char *empty_state_missing_probe(const struct viewer *viewer, const char *probe);

/* Blames a missing probe, or else a tag filter; `otherwise` where there is neither. */
const char *empty_state_reason(const struct viewer *viewer, const char *probe,
                               const char *otherwise);
