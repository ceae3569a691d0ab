#include "core/analysis/margins.h"
#include "core/analysis/scaling.h"
#include "core/analysis/source_text.h"
#include "tui/commands/report.h"

#include <stdio.h>

static void add_estimate(const struct selection *selection, int64_t value, int64_t whole,
                         bool is_change, bool is_rough, struct buffer *out) {
    char text[40];
    snprintf(text, sizeof text, "%s%s",
             is_rough                 ? "~"
             : is_change && value > 0 ? "+"
                                      : "",
             selection_format(selection, value).text);
    buffer_format(out, is_change ? "%9s %+6.1f%%" : "%9s %6.1f%%", text, percent(value, whole));
}

static void add_cell(const struct selection *selection, int64_t value, int64_t whole,
                     bool is_change, struct buffer *out) {
    add_estimate(selection, value, whole, is_change, false, out);
}

static void write_heading(const struct report *report, const struct margins *margins,
                          struct buffer *out) {
    const struct selection *selection = report->selection;
    const struct dataset *dataset = &selection->query.dataset;
    const struct model *model = dataset->model;
    const char *type = model_text(model, dataset->profile->name),
               *measure = model_text(model, dataset_measure(dataset)->name);
    int64_t duration = selection->covered.to - selection->covered.from;
    if (report->program)
        buffer_format(out, "%s: ", model_text(model, report->program));
    buffer_format(out, strcmp(type, measure) ? "%s (%s)" : "%s", type, measure);
    buffer_format(out, ", total %s", selection_format(selection, selection->total).text);
    if (margins_is_rough((double)selection->total, margins->total))
        buffer_format(out, " +/-%.0f%%", percent(rounded(margins->total), selection->total));
    if (selection->total != selection->unfiltered_total)
        buffer_format(out, " of %s", selection_format(selection, selection->unfiltered_total).text);
    if (duration > 0 && !measure_is_state(dataset_measure(dataset)))
        buffer_format(out, " in %s", units_format((double)duration, "milliseconds").text);
    buffer_add_text(out, "\n");
    if (selection->query.filter.tags->slower_than.is_set)
        buffer_format(out, "Inside turns of %s\n",
                      slower_than_describe(&selection->query.filter.tags->slower_than).message);
    if (selection->query.base.model)
        buffer_format(out, "Changes from the base (%s), as shares of its total, %s\n",
                      scaling_describe(selection->scaling),
                      selection_format(selection, selection->base_total).text);
}

static void write_functions(const struct report *report, const struct margins *margins,
                            struct buffer *out) {
    const struct selection *selection = report->selection;
    bool is_change = selection->query.base.model;
    int64_t whole = selection->base_total ?: selection->total;
    buffer_format(out, "%9s %7s%9s %7s  FUNCTION\n", "FLAT", "FLAT%", "CUM", "CUM%");
    bool has_rough = false;
    array_each (total, &report->functions) {
        const char *name = selection_name(selection, total->function);
        struct margin margin = margins_of(margins, name);
        bool is_flat_rough = margins_is_rough((double)total->flat, margin.flat),
             is_cum_rough = margins_is_rough((double)total->cum, margin.cum);
        has_rough |= is_flat_rough || is_cum_rough;
        add_estimate(selection, report_flat(total), whole, is_change, is_flat_rough, out);
        add_estimate(selection, report_cum(total), whole, is_change, is_cum_rough, out);
        buffer_format(out, "  %s\n", name);
    }
    if (report->omitted)
        buffer_format(out, "%36sand %zu more; -n 0 shows all\n", "", report->omitted);
    if (has_rough)
        buffer_format(out, "~ rests on few samples: its standard error is over %d%%\n",
                      MARGINS_ROUGH_PERCENT);
}

static int compare_groups(const void *left, const void *right) {
    const struct function_total *a = left, *b = right;
    return ORDER(b->cum, a->cum) ?: ORDER(a->function, b->function);
}

/* A group has nothing of its own, so among the functions it would come last. */
static void write_groups(const struct report *report, struct buffer *out) {
    const struct selection *selection = report->selection;
    const char *key = selection->query.group_key;
    if (!key || tag_key_is_of_task(key) || selection->query.base.model || report->has_details ||
        !selection->paths.count)
        return;
    function_totals groups = {0};
    struct map positions = {0};
    array_each (path, &selection->paths) {
        struct function_total *group = map_item(&positions, &groups, path->group,
                                                (struct function_total){.function = path->group});
        group->cum = wrapping_add(group->cum, path->value);
    }
    array_sort(&groups, compare_groups);
    size_t shown = MIN(groups.count, report->most_groups);
    buffer_format(out, "%9s %7s  BY %s\n", "TOTAL", "SHARE", key);
    for (size_t i = 0; i < shown; i++) {
        add_cell(selection, groups.items[i].cum, selection->total, false, out);
        buffer_format(out, "  %s\n", selection_name(selection, groups.items[i].function));
    }
    if (shown < groups.count)
        buffer_format(out, "%19sand %zu more; -n 0 shows all\n", "", groups.count - shown);
    buffer_add_text(out, "\n");
    map_free(&positions);
    array_free(&groups);
}

static void write_neighbours(const struct report *report, const char *title,
                             const function_totals *totals, struct buffer *out) {
    const struct selection *selection = report->selection;
    const struct function_total *function = report->functions.items;
    buffer_format(out, "\n%9s %7s  %s\n", "CUM", "SHARE", title);
    array_each (total, totals) {
        add_cell(selection, report_cum(total), function->base_cum ?: function->cum,
                 selection->query.base.model, out);
        buffer_format(out, "  %s\n", selection_name(selection, total->function));
    }
    if (totals->count == 0)
        buffer_format(out, "%19s(none)\n", "");
}

static void write_lines(const struct report *report, struct buffer *out) {
    const struct selection *selection = report->selection;
    int64_t whole = report->functions.items->cum;
    buffer_format(out, "\n%9s %7s%9s %7s  LINE\n", "FLAT", "SHARE", "CUM", "SHARE");
    struct source_text source = {0};
    array_each (line, &report->lines) {
        char text[100];
        const char *file = model_text(selection->query.dataset.model, line->file);
        source_text_line(&source, file, line->line, text, sizeof text);
        add_cell(selection, line->flat, whole, false, out);
        add_cell(selection, line->cum, whole, false, out);
        buffer_format(out, "  %s:%u%s%s\n", file, line->line, *text ? "  " : "", text);
    }
    source_text_free(&source);
    if (report->lines.count == 0)
        buffer_format(out, "%36s(none known; build with -g, or install debug symbols)\n", "");
}

void report_write_text(const struct report *report, struct buffer *out) {
    struct margins margins;
    margins_init(&margins, report->selection);
    write_heading(report, &margins, out);
    if (report->waits)
        report_write_waits(report, out);
    else if (!report_write_descriptors(report, out))
        write_groups(report, out);
    write_functions(report, &margins, out);
    margins_free(&margins);
    if (!report->has_details)
        return;
    write_neighbours(report, "CALLER", &report->neighbours[CALLERS], out);
    write_neighbours(report, "CALLEE", &report->neighbours[CALLEES], out);
    write_lines(report, out);
}
