/* What `proftop report` has to say, and its two layouts. */
#pragma once

#include "core/analysis/function_lines.h"
#include "core/analysis/functions.h"
#include "core/analysis/gate.h"
#include "core/analysis/waits.h"
#include "core/base/buffer.h"
#include "core/base/numbers.h"

/* Every list is sorted, and cut to the rows that were asked for. */
struct report {
    const struct selection *selection;
    name_id program;
    function_totals functions; /* With --function, only that one. */
    size_t omitted;
    bool has_details;
    function_totals neighbours[NEIGHBOUR_KINDS];
    line_totals lines;
    const struct gate *gate;            /* Only with --fail-above. */
    const struct wait_summaries *waits; /* Only for offcpu grouped by target. It is not cut, */
    size_t most_waits;                  /* but at most this many of each class are shown. */
    size_t most_groups;                 /* Of descriptors, or of a tag's values. */
};

void report_write_text(const struct report *report, struct buffer *out);
/* Writes nothing, and returns false, for any other report. */
bool report_write_descriptors(const struct report *report, struct buffer *out);
void report_write_waits(const struct report *report, struct buffer *out);
void report_write_gate(const struct report *report, struct buffer *out);
void report_write_json(const struct report *report, struct buffer *out);

/* With a baseline these are differences. */
static inline int64_t report_flat(const struct function_total *total) {
    return wrapping_subtract(total->flat, total->base_flat);
}

static inline int64_t report_cum(const struct function_total *total) {
    return wrapping_subtract(total->cum, total->base_cum);
}
