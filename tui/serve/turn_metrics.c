/* The lengths of turns and spans as Prometheus histograms. The two are kept apart, and a running
 * turn is in neither, so that no count ever falls. */
#include "core/analysis/turn_coverage.h"
#include "core/analysis/turn_totals.h"
#include "core/base/clock.h"
#include "tui/serve/pages.h"

#include <inttypes.h>

/* Prometheus's defaults, and more at each end. Each is the edge of a bucket, so counts are exact.
 */
static const int64_t edges_us[] = {100,     250,     500,     1000,     2500,     5000,
                                   10000,   25000,   50000,   100000,   250000,   500000,
                                   1000000, 2500000, 5000000, 10000000, 30000000, 60000000};

static void add_series(const char *name, const char *span, const struct turn_histogram *histogram,
                       struct buffer *out) {
    struct buffer label = {0};
    if (span)
        metrics_add_label("span", span, &label);
    const char *own = buffer_text(&label), *comma = span ? "," : "", *open = span ? "{" : "",
               *close = span ? "}" : "";
    for (size_t i = 0; i < COUNT_OF(edges_us); i++)
        buffer_format(out, "proftop_%s_bucket{%s%sle=\"%g\"} %" PRId64 "\n", name, own, comma,
                      (double)edges_us[i] / 1e6,
                      turn_histogram_count_up_to(histogram, edges_us[i] * MICROSECOND));
    buffer_format(out, "proftop_%s_bucket{%s%sle=\"+Inf\"} %" PRId64 "\n", name, own, comma,
                  histogram->count);
    buffer_format(out, "proftop_%s_sum%s%s%s %.15g\n", name, open, own, close,
                  (double)histogram->total_ns / SECOND);
    buffer_format(out, "proftop_%s_count%s%s%s %" PRId64 "\n", name, open, own, close,
                  histogram->count);
    array_free(&label);
}

void turn_metrics_write(const struct model *model, int32_t pid, struct buffer *out) {
    if (!model_has_turns(model))
        return;
    struct turn_totals totals;
    turn_totals_add_up(&totals, model, pid);
    bool is_timed =
        totals.turns.count || turn_coverage_is_whole(model, RANGE_ALL, pid, &(struct error){0});
    if (is_timed) {
        metrics_declare("turn_duration_seconds", "histogram",
                        "Turns of event loops and pools that have ended.", out);
        add_series("turn_duration_seconds", NULL, &totals.turns, out);
    }
    if (totals.spans.count)
        metrics_declare("span_duration_seconds", "histogram",
                        "Spans of the program's own that have ended.", out);
    array_each (span, &totals.spans)
        add_series("span_duration_seconds", model_text(model, span->name), &span->histogram, out);
    if (is_timed || totals.longest_running_ns) {
        metrics_declare("longest_running_turn_seconds", "gauge",
                        "The age of the oldest turn or span that has not ended.", out);
        buffer_format(out, "proftop_longest_running_turn_seconds %.15g\n",
                      (double)totals.longest_running_ns / SECOND);
    }
    turn_totals_free(&totals);
}
