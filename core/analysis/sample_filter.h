/* Which tasks and tags a query is about. A zeroed filter admits all. */
#pragma once

#include "core/analysis/tag_filter.h"

struct sample_filter {
    int32_t pid, tid;
    name_id thread;                 /* Threads of exactly this name. */
    const struct pattern *matching; /* Threads whose name matches. */
    bool hides_idle;                /* Applied by those who know the range. */
    const struct tag_filter *tags;
};

/* Judges a sample's task. Its tags are for tag_filter_admits_tags. */
bool sample_filter_admits(const struct sample_filter *filter, const struct model *model,
                          const struct task *task);
bool sample_filter_admits_thread(const struct sample_filter *filter, const struct model *model,
                                 const struct thread_row *row);
