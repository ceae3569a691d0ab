/* Open descriptors by target and socket state, with the stacks that opened them. */
#pragma once

#include "core/analysis/selection.h"

struct descriptor_figures {
    int64_t open, growth;
};

struct descriptor_stack {
    stack_id stack;
    struct descriptor_figures figures;
};

struct descriptor_group {
    name_id target, socket_state; /* The latter is NAME_NONE for anything but a socket. */
    struct descriptor_figures figures;
    ARRAY(struct descriptor_stack) stacks; /* Never empty; in the groups' order. */
};

enum descriptor_order { DESCRIPTORS_BY_OPEN, DESCRIPTORS_BY_GROWTH };

/* Zero it first, and keep it between updates, which are then cheap. */
struct descriptor_summary {
    ARRAY(struct descriptor_group) groups; /* The largest first. */
    struct descriptor_figures total;
    struct tally open, growth;
    const struct model *model;
};

/* The built-in profile, by whatever name it goes; NULL for a source from before there was one. */
static inline const struct profile *descriptors_profile(const struct model *model) {
    return model->catalog.series[SERIES_FDS].name ? catalog_find_track(&model->catalog, TRACK_FDS)
                                                  : NULL;
}

/* What is open at the end of `range`, and how that has changed over the range. How near a process
 * is to its limit is in the readings: SERIES_FDS_FULLEST and SERIES_FD_LIMIT. */
void descriptors_summarize(struct descriptor_summary *summary, const struct model *model,
                           struct range range, const struct sample_filter *filter,
                           enum descriptor_order order);
void descriptors_free(struct descriptor_summary *summary);

static inline uint64_t descriptor_group_key(const struct descriptor_group *group) {
    return map_pair(group->target, group->socket_state);
}
