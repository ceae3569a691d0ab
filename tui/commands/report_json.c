#include "core/analysis/margins.h"
#include "tui/commands/report.h"

#include <inttypes.h>

/* Exact, where a double would not be. Only a file that had fractions gives any. */
static void add_amount(const struct selection *selection, const char *key, int64_t value,
                       struct buffer *out) {
    int64_t scale = dataset_measure(&selection->query.dataset)->scale;
    buffer_format(out, ",\"%s\":", key);
    if (value % scale == 0) {
        buffer_add_integer(out, value / scale);
        return;
    }
    buffer_format(out, "%s%" PRId64 ".%09" PRId64, value < 0 ? "-" : "", magnitude(value / scale),
                  (int64_t)((__int128)magnitude(value % scale) * 1000000000 / scale));
    while (array_last(out) == '0' && out->items[out->count - 2] != '.')
        out->count--;
}

static void add_error(const struct margins *margins, const char *key, double error,
                      struct buffer *out) {
    if (margins->is_known)
        buffer_format(out, ",\"%s\":%" PRId64, key, rounded(error));
}

static void begin_item(const char *key, const char *text, struct buffer *out) {
    buffer_format(out, "%s{\"%s\":", array_last(out) == '[' ? "" : ",", key);
    buffer_add_json(out, text);
}

/* Callers and callees come without `margins`, and have only `cum`. */
static void add_functions(const struct selection *selection, const char *key,
                          const function_totals *totals, const struct margins *margins,
                          struct buffer *out) {
    bool has_flat = margins;
    buffer_format(out, ",\"%s\":[", key);
    array_each (total, totals) {
        begin_item("name", selection_name(selection, total->function), out);
        if (has_flat)
            add_amount(selection, "flat", report_flat(total), out);
        add_amount(selection, "cum", report_cum(total), out);
        if (margins) {
            struct margin margin = margins_of(margins, selection_name(selection, total->function));
            add_error(margins, "flat_error", margin.flat, out);
            add_error(margins, "cum_error", margin.cum, out);
        }
        if (selection->query.base.model && has_flat)
            add_amount(selection, "base_flat", total->base_flat, out);
        if (selection->query.base.model)
            add_amount(selection, "base_cum", total->base_cum, out);
        buffer_add_text(out, "}");
    }
    buffer_add_text(out, "]");
}

static void add_lines(const struct selection *selection, const line_totals *lines,
                      struct buffer *out) {
    buffer_add_text(out, ",\"lines\":[");
    array_each (line, lines) {
        begin_item("file", model_text(selection->query.dataset.model, line->file), out);
        buffer_format(out, ",\"line\":%u", line->line);
        add_amount(selection, "flat", line->flat, out);
        add_amount(selection, "cum", line->cum, out);
        buffer_add_text(out, "}");
    }
    buffer_add_text(out, "]");
}

void report_write_json(const struct report *report, struct buffer *out) {
    static const char *const scalings[] = {[BASE_AS_IS] = "none",
                                           [BASE_BY_DURATION] = "duration",
                                           [BASE_BY_TOTAL] = "total",
                                           [BASE_WHOLE_RUNS] = "none",
                                           [BASE_BY_RUNS] = "runs"};
    const struct selection *selection = report->selection;
    const struct dataset *dataset = &selection->query.dataset;
    struct margins margins;
    margins_init(&margins, selection);
    buffer_add_text(out, "{\"type\":");
    buffer_add_json(out, model_text(dataset->model, dataset->profile->name));
    buffer_add_text(out, ",\"unit\":");
    buffer_add_json(out, selection_unit(selection));
    add_amount(selection, "total", selection->total, out);
    add_error(&margins, "total_error", margins.total, out);
    buffer_add_text(out, ",\"sample_type\":");
    buffer_add_json(out, model_text(dataset->model, dataset_measure(dataset)->name));
    buffer_format(out, ",\"duration_ms\":%" PRId64,
                  selection->covered.to - selection->covered.from);
    if (selection->query.base.model) {
        add_amount(selection, "base_total", selection->base_total, out);
        buffer_format(out, ",\"base_scaling\":\"%s\"", scalings[selection->scaling]);
    }
    add_functions(selection, "functions", &report->functions, &margins, out);
    margins_free(&margins);
    if (report->has_details) {
        add_functions(selection, "callers", &report->callers, NULL, out);
        add_functions(selection, "callees", &report->callees, NULL, out);
        add_lines(selection, &report->lines, out);
    }
    buffer_add_text(out, "}\n");
}
