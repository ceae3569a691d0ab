#include "core/analysis/turn_summary.h"
#include "core/base/numbers.h"
#include "core/base/units.h"
#include "tui/commands/slow.h"

#include <inttypes.h>

enum { MAX_BARS = 16, BAR_WIDTH = 40, MAX_CALLERS = 4, MAX_THREAD_WIDTH = 24 };

static struct amount length_text(int64_t nanoseconds) {
    return units_format((double)nanoseconds, "nanoseconds");
}

static struct amount percentile_text(const struct turn_histogram *histogram, int percentile) {
    return length_text(turn_histogram_percentile(histogram, percentile));
}

static void write_heading(const struct slow_report *report, struct buffer *out) {
    const struct slow_turns *turns = &report->turns;
    const struct turn_histogram *histogram = &turns->histogram;
    if (report->program)
        buffer_format(out, "%s: ", model_text(report->query.model, report->program));
    if (histogram->count)
        buffer_format(out, "%" PRId64 " %s", histogram->count, slow_turns_noun(turns));
    else
        buffer_add_text(out, "no turn was timed");
    buffer_format(out, ", %s\n", time_range_describe(report->query.model, turns->covered).message);
    if (histogram->count)
        buffer_format(out, "p50 %s, p99 %s, max %s\n", percentile_text(histogram, 50).text,
                      percentile_text(histogram, 99).text, length_text(histogram->max_ns).text);
    else if (!*report->gap.message)
        buffer_add_text(out, "A turn is the work between two waits for work, as in an event loop "
                             "or a pool.\nNo thread here had one: see proftop report -t wall.\n");
}

static void write_histogram(const struct turn_histogram *histogram, struct buffer *out) {
    struct turn_bar bars[TURN_MAX_BARS];
    size_t count = turn_histogram_bars(histogram, MAX_BARS, bars);
    if (count)
        buffer_format(out, "\n%7s %9s %6s\n", "UP TO", "COUNT", "SHARE");
    for (size_t i = 0; i < count; i++) {
        int width = turn_bar_width(bars, count, i, BAR_WIDTH);
        buffer_format(out, "%7s %9" PRId64 " %5.1f%%%s", turn_bar_label(&bars[i]).text,
                      bars[i].count, percent(bars[i].count, histogram->count), width ? "  " : "");
        while (width--)
            buffer_add_text(out, "#");
        buffer_add_text(out, "\n");
    }
}

static void write_groups(const struct slow_report *report, struct buffer *out) {
    const struct slow_turns *turns = &report->turns;
    size_t shown = MIN(turns->groups.count, report->query.limit ?: SIZE_MAX);
    buffer_add_text(out, "\n" TURN_FIGURES_HEADING "  GROUP\n");
    for (const struct turn_group *group = turns->groups.items; group < turns->groups.items + shown;
         group++)
        buffer_format(out, "%s  %s\n", turn_histogram_figures(&group->histogram).text,
                      names_text(&turns->group_names, group->name));
    if (shown < turns->groups.count)
        buffer_format(out, "and %zu more; -n 0 shows all\n", turns->groups.count - shown);
}

static void write_slowest(const struct slow_report *report, struct buffer *out) {
    const struct model *model = report->query.model;
    const struct slow_turns *turns = &report->turns;
    int start_width = 0, thread_width = 0;
    array_each (turn, &turns->slowest) {
        start_width = MAX(start_width, (int)strlen(turn_start_text(model, turn).text));
        thread_width = MAX(thread_width, (int)strlen(turn_thread_text(model, turn).message));
    }
    thread_width = CLAMP(thread_width, (int)strlen("THREAD"), MAX_THREAD_WIDTH);
    buffer_format(out, "\n%-*s %8s %7s %7s  %-*s  WHAT\n", start_width, "START", "TOOK", "CPU",
                  "WAITING", thread_width, "THREAD");
    array_each (turn, &turns->slowest) {
        buffer_format(out, "%-*s %8s %7s %7s  %-*s  ", start_width,
                      turn_start_text(model, turn).text, turn_length_text(turn).text,
                      length_text(turn->cpu_ns).text, length_text(turn_waiting_ns(turn)).text,
                      thread_width, turn_thread_text(model, turn).message);
        turn_describe(model, turn, out);
        buffer_add_text(out, turn->stack ? "\n    in " : "");
        turn_describe_stack(model, turn->stack, report->form, MAX_CALLERS, out);
        buffer_add_text(out, "\n");
    }
    if (turns->omitted)
        buffer_format(out, "and %zu more; -n 0 shows all\n", turns->omitted);
    if (turns->forgotten)
        buffer_format(out,
                      "At least %" PRId64
                      " more as slow are only counted: history keeps the %d slowest "
                      "of each slice.\n",
                      turns->forgotten, TURNS_KEPT);
}

void slow_write_text(const struct slow_report *report, struct buffer *out) {
    const struct slow_turns *turns = &report->turns;
    write_heading(report, out);
    if (turns->groups.count)
        write_groups(report, out);
    else
        write_histogram(&turns->histogram, out);
    if (turns->slowest.count)
        write_slowest(report, out);
    else if (turns->histogram.count || *report->gap.message)
        buffer_format(out, "\n%s\n", slow_turns_why_none(turns, &report->query));
}
