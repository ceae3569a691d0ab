/* What --tag and --group mean for memory. The kernel counts pages by process, so keys of a process
 * divide the resident memory. Any other key can only divide what was sampled as it was taken. */
#pragma once

#include "core/analysis/process_summary.h"

#define MEMORY_RESIDENT "resident"

struct memory_group {
    struct group_name name;
    const char *of; /* MEMORY_RESIDENT, or a profile. */
    int64_t bytes, growth;
};

typedef ARRAY(struct memory_group) memory_groups;

/* Lists the chosen processes' memory, the largest first. A NULL key gives one row for each profile.
 * There are no rows for a NULL key where `tags` only chose processes. */
void memory_groups_list(const struct model *model, struct range range,
                        const struct process_choice *processes, const struct tag_filter *tags,
                        const char *key, memory_groups *groups);
