/* The Descriptors view as text, which heads `report -t fds --group on`. */
#include "core/analysis/descriptors.h"
#include "core/analysis/readings.h"
#include "core/analysis/stack_summary.h"
#include "tui/commands/report.h"

#include <inttypes.h>

/* The list knows nothing of a base, or of filters on stacks. */
static bool is_wanted(const struct query *query) {
    return query->group_key && strcmp(query->group_key, TAG_ON) == 0 && !query->base.model &&
           query->dataset.profile == descriptors_profile(query->dataset.model) &&
           !pattern_is_set(query->focus) && !pattern_is_set(query->hide);
}

static void write_limit(const struct query *query, struct buffer *out) {
    struct readings readings;
    readings_of_range(query->dataset.model, query->dataset.range, query->filter.pid, &readings);
    if (readings.values[SERIES_FD_LIMIT])
        buffer_format(out, "Nearest its limit: process %d, with %" PRId64 " of %" PRId64 "\n",
                      readings.fullest_pid, readings.values[SERIES_FDS_FULLEST],
                      readings.values[SERIES_FD_LIMIT]);
}

static void write_group(const struct model *model, const struct descriptor_group *group,
                        struct buffer *out) {
    const struct descriptor_stack *most = group->stacks.items;
    const char *opener = stack_summary_function(model, most->stack, true);
    buffer_format(out, "%9" PRId64 " %+7" PRId64 "  %-11s  %s", group->figures.open,
                  group->figures.growth, model_text(model, group->socket_state),
                  model_text(model, group->target));
    if (strcmp(opener, FRAME_NAME_NO_STACK) != 0 && most->figures.open)
        buffer_format(out, ", %" PRId64 " by %s", most->figures.open, opener);
    buffer_add_text(out, "\n");
}

bool report_write_descriptors(const struct report *report, struct buffer *out) {
    const struct query *query = &report->selection->query;
    if (!is_wanted(query))
        return false;
    struct descriptor_summary summary = {0};
    descriptors_summarize(&summary, query->dataset.model, query->dataset.range, &query->filter,
                          DESCRIPTORS_BY_OPEN);
    size_t shown = MIN(summary.groups.count, report->most_groups);
    write_limit(query, out);
    buffer_format(out, "%9s %7s  %-11s  ON\n", "OPEN", "GROWTH", "SOCKET");
    for (size_t i = 0; i < shown; i++)
        write_group(query->dataset.model, &summary.groups.items[i], out);
    if (shown < summary.groups.count)
        buffer_format(out, "%32sand %zu more; -n 0 shows all\n", "", summary.groups.count - shown);
    buffer_add_text(out, "\n");
    descriptors_free(&summary);
    return true;
}
