/* Which threads a question is about. A zeroed scope is all of them. */
#pragma once

#include "core/analysis/pattern.h"
#include "core/model/model.h"

struct scope {
    int32_t pid, tid;
    name_id thread;                 /* Threads of exactly this name. */
    const struct pattern *matching; /* Threads whose name matches. */
    bool hides_idle;                /* Applied by those who know the range. */
};

bool scope_holds(const struct scope *scope, const struct model *model, const struct label *label);
