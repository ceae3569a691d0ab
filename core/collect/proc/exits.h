/* Whether a process that is not our child has ended, and how. */
#pragma once

#include "core/collect/sink/accounts.h"

bool exits_is_alive(const struct process *process);
/* As wait gives it; -1 where unknown. */
int exits_find_status(const struct process *process);
