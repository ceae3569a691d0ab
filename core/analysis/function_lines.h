/* The totals of one function's source lines. */
#pragma once

#include "core/analysis/selection.h"

struct line_total {
    name_id file; /* In the model's names. */
    uint32_t line;
    int64_t flat, cum;
};

typedef ARRAY(struct line_total) line_totals;

/* Lists the hottest first. */
void function_lines_list(const struct selection *selection, function_id function,
                         line_totals *totals);
