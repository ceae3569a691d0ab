/* The lists `turn_counts` and `turns` of a tick, at both ends of the stream. */
#pragma once

#include "core/base/json.h"
#include "core/model/model.h"

/* Adds the lists that are not empty to the object being written. */
void turn_lists_write(struct buffer *out, const struct batch *batch);
/* Returns false where an item is malformed. Ids are the caller's to check. */
bool turn_lists_read(const cJSON *tick, struct batch *batch);
/* Whether the model defines every id in the batch's turns, and their numbers are possible. */
bool turn_lists_make_sense(const struct model *model, const struct batch *batch);
/* Takes all tags off them. Returns whether there were any. */
bool turn_lists_drop_tags(struct batch *batch);
