/* Which threads a question is about. A zeroed scope is all of them. */
#pragma once

#include "core/analysis/pattern.h"
#include "core/model/model.h"

struct sample_filter {
    int32_t pid, tid;
    name_id thread;                 /* Threads of exactly this name. */
    const struct pattern *matching; /* Threads whose name matches. */
    bool hides_idle;                /* Applied by those who know the range. */
};

bool sample_filter_admits(const struct sample_filter *filter, const struct model *model,
                          const struct task *task);
