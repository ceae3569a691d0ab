/* What `--slower-than MS` means. Samples know their turn's length only by its class, so a threshold
 * is rounded down to the start of its class: no slower turn is ever left out. */
#pragma once

#include "core/base/error.h"
#include "core/model/model.h"

/* A zeroed one admits every sample. */
struct slower_than {
    bool is_set;
    bool is_inverted; /* It admits the samples of the other turns, the ordinary ones. */
    int64_t asked_ns;
};

/* Takes a number of milliseconds. */
bool slower_than_parse(struct slower_than *threshold, const char *text, struct error *error);
/* The threshold that samples are really held to. */
int64_t slower_than_rounded(const struct slower_than *threshold);
bool slower_than_admits(const struct slower_than *threshold, const struct model *model,
                        tags_id tags);
/* "50 ms or more", or "20 ms or more (30 rounded down)". */
struct error slower_than_describe(const struct slower_than *threshold);
/* Refuses a model whose samples cannot know their turns. */
bool slower_than_check_source(const struct model *model, struct error *error);
/* The same for a profile, where the threshold is set. */
bool slower_than_check(const struct slower_than *threshold, const struct model *model,
                       const struct profile *profile, struct error *error);
