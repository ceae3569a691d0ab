/* The stacks of the call sites that open descriptors. A site's key is a guess, so two stacks may
 * share one; the site then keeps only the innermost frames that they have in common. */
#pragma once

#include "core/collect/descriptors/open_set.h"

struct site_generation {
    ARRAY(struct opener) openers;
    struct map positions;
};

/* For a whole session, since a fork keeps its parent's descriptors and sites. Those that have long
 * been out of use are dropped, a generation at a time. */
struct sites {
    struct site_generation young, old;
};

void sites_learn(struct sites *sites, struct model *model, uint64_t key, struct opener opener);
/* No stack for a site that is not known, and no tid for one that several threads use. */
struct opener sites_find(struct sites *sites, uint64_t key);
void sites_free(struct sites *sites);
