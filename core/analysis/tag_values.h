/* The values that a tag's key has, so that a user need not guess them. */
#pragma once

#include "core/analysis/selection.h"

struct tag_value {
    name_id name;
    int64_t total; /* 0 for a value that only other profiles, times or threads have. */
};

typedef ARRAY(struct tag_value) tag_values;

/* Fills an empty list, the largest first, and returns the total of the samples with or without the
 * key. "thread" and "process" give names; "tid" and "pid" give nothing. */
int64_t tag_values_list(const struct dataset *dataset, const struct sample_filter *filter,
                        const char *key, tag_values *values);
