/* Tells what lies behind a wait, once a finding has told of the wait itself. */
#pragma once

#include "core/findings/chain.h"

/* Adds what the end of the chain does, and makes that the finding's place, target and evidence.
 * Returns the kind of that end. `is_brief` says that each of the first waits is over too soon for
 * a look at a lock's holder to be trusted. */
enum finding_kind causes_tell(const struct scene *scene, const struct chain *chain, bool is_brief,
                              struct finding *finding);
/* The samples of the waits for a target; all waits, where the recording cannot tell them apart. */
struct evidence evidence_of_target(const struct scene *scene, name_id on);
