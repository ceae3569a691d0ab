/* Runs the rules over a range, and ranks what they find. docs/why.md says what each looks for. */
#pragma once

#include "core/analysis/selection.h"
#include "core/findings/finding.h"

/* A problem is open if the rules find it at the end of this much history. */
enum { FINDINGS_RECENT_MS = 60 * 1000 };
/* A range is judged in stretches of at least this, so that a bad minute is not lost in an hour. */
enum { FINDINGS_STRETCH_MS = 10 * 1000 };
/* Shares of less time than this are noise, so nothing is found in it. */
enum { FINDINGS_LEAST_MS = 1000 };

struct findings_query {
    const struct model *model;
    struct range range;
    int32_t pid;              /* 0 for all. */
    const struct model *base; /* To compare with; or NULL. */
    bool skips_changes;       /* Within the range; and the notes that take long to make. */
    enum scale_choice scale;  /* Of the base; by duration unless it says otherwise. */
    bool skips_stretches, skips_levels; /* The rules of each sort: see rules.h. */
};

/* Zero it first. */
struct findings {
    struct findings_query query;
    struct range covered;
    finding_list list; /* Problems, then notes; the most important first. */
    size_t problems;
};

/* Finds nothing in a model without a host. */
void findings_update(struct findings *findings, const struct findings_query *query);
void findings_free(struct findings *findings);

static inline struct range findings_recent_range(const struct model *model) {
    return (struct range){history_end(&model->history) - FINDINGS_RECENT_MS, RANGE_END};
}
