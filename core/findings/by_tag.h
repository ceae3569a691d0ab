/* What --tag and --group mean for findings. Both go by the samples of a finding's evidence. */
#pragma once

#include "core/findings/findings.h"

struct finding_group {
    struct group_name name;
    double share;
};

typedef ARRAY(struct finding_group) finding_groups;

/* Drops the findings that do not concern such samples. Returns how many problems went. */
size_t findings_keep_tagged(struct findings *findings, const struct tag_filter *tags);
/* Fills an empty list with the shares of the key's values, the largest first. */
void finding_list_groups(const struct model *model, const struct finding *finding, const char *key,
                         finding_groups *groups);
