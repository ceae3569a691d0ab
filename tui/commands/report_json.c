#include "core/analysis/margins.h"
#include "core/analysis/time_range.h"
#include "core/base/clock.h"
#include "core/base/json.h"
#include "tui/commands/report.h"

#include <inttypes.h>
#include <stdio.h>

/* Exact, where a double would not be. Only a file that had fractions gives any. */
static void add_amount(cJSON *object, const char *key, const struct selection *selection,
                       int64_t value) {
    int64_t scale = dataset_measure(&selection->query.dataset)->scale;
    if (value % scale == 0) {
        json_add_integer(object, key, value / scale);
        return;
    }
    char digits[48];
    int length = snprintf(digits, sizeof digits, "%s%" PRId64 ".%09" PRId64, value < 0 ? "-" : "",
                          magnitude(value / scale),
                          (int64_t)((__int128)magnitude(value % scale) * 1000000000 / scale));
    while (digits[length - 1] == '0' && digits[length - 2] != '.')
        digits[--length] = '\0';
    cJSON_AddRawToObject(object, key, digits);
}

/* Callers and callees come without `margins`, and have only `cum`. */
static void add_functions(cJSON *root, const char *key, const struct selection *selection,
                          const function_totals *totals, const struct margins *margins) {
    bool has_flat = margins;
    cJSON *list = cJSON_AddArrayToObject(root, key);
    array_each (total, totals) {
        const char *name = selection_name(selection, total->function);
        cJSON *item = json_append_object(list);
        cJSON_AddStringToObject(item, "name", name);
        if (has_flat)
            add_amount(item, "flat", selection, report_flat(total));
        add_amount(item, "cum", selection, report_cum(total));
        if (margins && margins->is_known) {
            struct margin margin = margins_of(margins, name);
            json_add_integer(item, "flat_error", rounded(margin.flat));
            json_add_integer(item, "cum_error", rounded(margin.cum));
        }
        if (selection->query.base.model && has_flat)
            add_amount(item, "base_flat", selection, total->base_flat);
        if (selection->query.base.model)
            add_amount(item, "base_cum", selection, total->base_cum);
    }
}

static void add_lines(cJSON *root, const struct selection *selection, const line_totals *lines) {
    cJSON *list = cJSON_AddArrayToObject(root, "lines");
    array_each (line, lines) {
        cJSON *item = json_append_object(list);
        cJSON_AddStringToObject(item, "file",
                                model_text(selection->query.dataset.model, line->file));
        json_add_integer(item, "line", line->line);
        add_amount(item, "flat", selection, line->flat);
        add_amount(item, "cum", selection, line->cum);
    }
}

/* Null for a file that does not say when it was made. */
static void add_clock_time(cJSON *root, const char *key, const struct model *model, int64_t time) {
    if (model_has_clock(model))
        cJSON_AddStringToObject(root, key, clock_time_rfc3339(model_clock_time(model, time)).text);
    else
        cJSON_AddNullToObject(root, key);
}

static const char *const verdicts[] = {
    [GATE_PASSED] = "passed", [GATE_UNSURE] = "unsure", [GATE_FAILED] = "failed"};

static void add_growth(cJSON *object, const struct selection *selection,
                       const struct growth *growth) {
    cJSON_AddStringToObject(object, "verdict", verdicts[growth->verdict]);
    add_amount(object, "growth", selection, wrapping_subtract(growth->value, growth->base));
    add_amount(object, "noise", selection, rounded(growth->noise));
}

static void add_gate(cJSON *root, const struct selection *selection, const struct gate *gate) {
    static const char *const bases[] = {[NOISE_NONE] = "none",
                                        [NOISE_VARIANCES] = "variances",
                                        [NOISE_COUNTS] = "counts",
                                        [NOISE_ASSUMED] = "assumed"};
    cJSON *object = cJSON_AddObjectToObject(root, "gate");
    cJSON_AddStringToObject(object, "verdict", verdicts[gate->verdict]);
    cJSON_AddNumberToObject(object, "percent", gate->percent);
    add_amount(object, "limit", selection, rounded(gate->limit));
    cJSON_AddStringToObject(object, "noise_from", bases[gate->basis]);
    add_growth(cJSON_AddObjectToObject(object, "total"), selection, &gate->total);
    cJSON *list = cJSON_AddArrayToObject(object, "functions");
    array_each (growth, &gate->functions) {
        cJSON *item = json_append_object(list);
        cJSON_AddStringToObject(item, "name", selection_name(selection, growth->function));
        cJSON_AddStringToObject(item, "by", growth->is_flat ? "flat" : "cum");
        add_growth(item, selection, growth);
    }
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
    cJSON *root = cJSON_CreateObject();
    cJSON_AddStringToObject(root, "type", model_text(dataset->model, dataset->profile->name));
    cJSON_AddStringToObject(root, "unit", selection_unit(selection));
    add_amount(root, "total", selection, selection->total);
    if (margins.is_known)
        json_add_integer(root, "total_error", rounded(margins.total));
    cJSON_AddStringToObject(root, "sample_type",
                            model_text(dataset->model, dataset_measure(dataset)->name));
    json_add_integer(root, "duration_ms", selection->covered.to - selection->covered.from);
    add_clock_time(root, "from", dataset->model, selection->covered.from);
    add_clock_time(root, "to", dataset->model, selection->covered.to);
    if (selection->query.filter.tags->slower_than.is_set)
        json_add_integer(root, "slower_than_ms",
                         slower_than_rounded(&selection->query.filter.tags->slower_than) /
                             MILLISECOND);
    if (selection->query.base.model) {
        add_amount(root, "base_total", selection, selection->base_total);
        cJSON_AddStringToObject(root, "base_scaling", scalings[selection->scaling]);
    }
    add_functions(root, "functions", selection, &report->functions, &margins);
    margins_free(&margins);
    if (report->has_details) {
        add_functions(root, "callers", selection, &report->neighbours[CALLERS], NULL);
        add_functions(root, "callees", selection, &report->neighbours[CALLEES], NULL);
        add_lines(root, selection, &report->lines);
    }
    if (report->gate)
        add_gate(root, selection, report->gate);
    json_print_and_delete(root, out);
    buffer_add_text(out, "\n");
}
