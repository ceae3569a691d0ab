/* Turns the targets of open descriptors into tags. A server may open any number of files, and must
 * not use up the values of `on`, which waits need too; so past a limit, names are shortened. */
#pragma once

#include "core/collect/targets/target.h"

struct target_names {
    struct map admitted;   /* By the hash of the text. */
    struct map per_folder; /* How many of them each folder has. */
};

tags_id target_names_tag(struct target_names *names, struct model *model,
                         const struct target *target);
void target_names_free(struct target_names *names);
