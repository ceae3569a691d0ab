/* In many a pool, one worker holds a lock while it waits for work, and the other idle ones queue
 * for that. It shows as one thread at a time waiting for work, beside the place of the lock. */
#pragma once

#include "core/findings/losses.h"

bool idle_queue_explains(const struct scene *scene, const struct loss *loss);
