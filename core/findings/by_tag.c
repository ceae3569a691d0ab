#include "core/findings/by_tag.h"

#include "core/analysis/dataset.h"

#include <math.h>

/* One thread of a large pool has a part in its trouble, and a stray sample has not. */
static const double LEAST_SHARE = 0.01;

/* Leaves only rows above zero, and returns their sum. Of a state, it takes what grew, if any did.
 */
static double tally_evidence(const struct model *model, const struct evidence *evidence,
                             struct tally *tally) {
    struct dataset dataset;
    struct tag_filter tags = {0};
    struct buffer condition = {0};
    struct error unused;
    if (!dataset_choose(&dataset, model, evidence->type, evidence->measure, &unused))
        return 0;
    if (evidence->key) {
        buffer_format(&condition, "%s=%s", evidence->key,
                      pattern_for_exactly(evidence->value).text);
        tag_filter_add(&tags, condition.items, &unused);
    }
    double total = 0;
    for (int as_change = 1; as_change >= 0 && total == 0; as_change--) {
        tally_update(tally, model,
                     &(struct tally_key){*dataset_measure(&dataset),
                                         evidence->range,
                                         {evidence->pid, .tags = &tags},
                                         true,
                                         true,
                                         as_change});
        array_keep(row, &tally->rows, row->value > 0);
        array_each (row, &tally->rows)
            total += (double)row->value;
    }
    tag_filter_clear(&tags);
    array_free(&condition);
    return total;
}

/* NAN where the evidence has no samples. */
static double tagged_share(const struct model *model, const struct evidence *evidence,
                           const struct tag_filter *tags) {
    struct tally tally = {0};
    double total = tally_evidence(model, evidence, &tally), tagged = 0;
    array_each (row, &tally.rows)
        if (tag_filter_admits_task(tags, model, &row->task) &&
            tag_filter_admits_tags(tags, model, row->tags))
            tagged += (double)row->value;
    tally_free(&tally);
    return total > 0 ? tagged / total : NAN;
}

/* The evidence of a chain is at its end, but those who wait for its lock are concerned too. */
static bool concerns(const struct findings *findings, const struct finding *finding,
                     const struct tag_filter *tags) {
    const struct model *model = findings->query.model;
    const struct evidence waiters = {"offcpu", .key = TAG_STATE,
                                     .value = thread_state_name(STATE_LOCK),
                                     .pid = findings->query.pid, .range = finding->evidence.range};
    double share = tagged_share(model, &finding->evidence, tags);
    return isnan(share) || share >= LEAST_SHARE ||
           (finding->has_lock_waiters && tagged_share(model, &waiters, tags) >= LEAST_SHARE);
}

size_t findings_keep_tagged(struct findings *findings, const struct tag_filter *tags) {
    size_t before = findings->problems;
    array_keep(finding, &findings->list, !tags->count || concerns(findings, finding, tags));
    findings->problems = array_count_leading(finding, &findings->list, finding->is_problem);
    return before - findings->problems;
}

static int compare_groups(const void *left, const void *right) {
    const struct finding_group *a = left, *b = right;
    return ORDER(b->share, a->share) ?: strcmp(a->name.text, b->name.text);
}

void finding_list_groups(const struct model *model, const struct finding *finding, const char *key,
                         finding_groups *groups) {
    struct tally tally = {0};
    struct map positions = {0};
    double total = tally_evidence(model, &finding->evidence, &tally);
    array_each (row, &tally.rows) {
        struct group_name name = tag_group_name(model, key, &row->task, row->tags, false);
        map_item(&positions, groups, map_hash(name.text, strlen(name.text)),
                 (struct finding_group){name})
            ->share += (double)row->value / total;
    }
    array_sort(groups, compare_groups);
    map_free(&positions);
    tally_free(&tally);
}
