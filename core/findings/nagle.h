/* Nagle's algorithm sends a small segment only once the one before is acknowledged, and the other
 * end delays that ACK while it waits for the rest. So a message in two writes takes 40 ms. */
#pragma once

#include "core/findings/losses.h"

/* Whether the kernel was seen keeping back our own data for most of these waits. */
bool nagle_holds_requests(const struct loss *loss);
/* Adds a sentence where the waits for a peer are, or look like, its work. */
void nagle_tell(const struct scene *scene, const struct loss *loss, struct finding *finding);
