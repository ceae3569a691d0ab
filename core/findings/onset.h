/* When a trouble began, more exactly than the stretches that the rules judge. */
#pragma once

#include "core/findings/finding.h"

/* Moves the start of a finding about CPU time or a target, within `earliest` and its end, to where
 * that time rose. */
void onset_refine(struct finding *finding, const struct model *model, int64_t earliest);
