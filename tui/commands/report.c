/* proftop report. */
#include "tui/commands/report.h"

#include "core/analysis/coverage.h"
#include "tui/commands/capture.h"
#include "tui/commands/commands.h"
#include "tui/commands/say.h"

struct sorting {
    const struct selection *selection;
    bool by_cum;
};

static int compare_functions(const void *left, const void *right, void *context) {
    const struct function_total *a = left, *b = right;
    const struct sorting *sorting = context;
    int by_flat = ORDER(magnitude(report_flat(b)), magnitude(report_flat(a)));
    int by_cum = ORDER(magnitude(report_cum(b)), magnitude(report_cum(a)));
    return (sorting->by_cum ? by_cum ?: by_flat : by_flat ?: by_cum)
               ?: strcmp(selection_name(sorting->selection, a->function),
                         selection_name(sorting->selection, b->function));
}

static void sort(const struct selection *selection, function_totals *totals, bool by_cum) {
    if (totals->count)
        qsort_r(totals->items, totals->count, sizeof *totals->items, compare_functions,
                &(struct sorting){selection, by_cum});
}

static size_t rows_shown(const struct options *options, size_t count) {
    return options->rows ? MIN(count, (size_t)options->rows) : count;
}

/* The function of exactly that name, or else the heaviest that matches. */
static const struct function_total *find_function(struct report *report, const char *name) {
    struct pattern pattern = {0};
    const struct function_total *found = NULL;
    function_id exact = names_find(&report->selection->functions, name);
    pattern_set(&pattern, name, &(struct error){0});
    sort(report->selection, &report->functions, true);
    array_each (total, &report->functions)
        if (total->function == exact ||
            (!found &&
             pattern_matches(&pattern, selection_name(report->selection, total->function))))
            found = total;
    pattern_clear(&pattern);
    return found;
}

static void list_neighbours(struct report *report, const struct options *options) {
    functions_around(report->selection, report->functions.items->function, report->neighbours);
    for (enum neighbours kind = 0; kind < NEIGHBOUR_KINDS; kind++) {
        function_totals *totals = &report->neighbours[kind];
        sort(report->selection, totals, true);
        totals->count = rows_shown(options, totals->count);
    }
}

static bool add_details(struct report *report, const struct options *options, struct error *error) {
    const struct function_total *found = find_function(report, options->function);
    if (!found)
        return fail(error, "no function in this profile matches '%s'; -n 0 lists them all",
                    options->function);
    report->functions.items[0] = *found;
    report->functions.count = 1;
    report->has_details = true;
    list_neighbours(report, options);
    function_lines_list(report->selection, report->functions.items->function, &report->lines);
    report->lines.count = rows_shown(options, report->lines.count);
    return true;
}

static bool fill(struct report *report, const struct options *options, struct error *error) {
    function_totals *functions = &report->functions;
    functions_total(report->selection, functions);
    if (options->function)
        return add_details(report, options, error);
    sort(report->selection, functions, options->sorts_by_cum);
    report->omitted = functions->count - rows_shown(options, functions->count);
    functions->count -= report->omitted;
    return true;
}

static bool ranks_targets(const struct query *query, const struct options *options) {
    const struct measure *measure = dataset_measure(&query->dataset);
    return query->group_key && !strcmp(query->group_key, TAG_ON) &&
           measure->track == TRACK_OFFCPU && !measure->extra_track && !measure->uses_count &&
           !query->base.model && !options->function && !options->as_json;
}

static int print(struct capture *capture, const struct gate *gate) {
    const struct query *query = &capture->cli_query.selection.query;
    struct wait_summaries waits = {0};
    struct report report = {.selection = &capture->cli_query.selection,
                            .gate = gate,
                            .program = source_program_name(&capture->source)};
    report.most_groups = rows_shown(capture->options, SIZE_MAX);
    if (ranks_targets(query, capture->options)) {
        waits_summarize(&waits, query->dataset.model, query->dataset.range, &query->filter,
                        &capture->cli_query.selection);
        report.waits = &waits;
        report.most_waits = rows_shown(capture->options, waits.waits.count);
    }
    struct buffer text = {0};
    struct error error;
    bool has_gaps, is_filled = fill(&report, capture->options, &error);
    struct error samples = capture_describe_samples(capture, &has_gaps);
    if (has_gaps)
        say("%s", samples.message);
    if (is_filled)
        (capture->options->as_json ? report_write_json : report_write_text)(&report, &text);
    if (is_filled && gate && !capture->options->as_json)
        report_write_gate(&report, &text);
    waits_free(&waits);
    array_free(&report.functions);
    array_free(&report.neighbours[CALLERS]);
    array_free(&report.neighbours[CALLEES]);
    array_free(&report.lines);
    return is_filled ? say_result(&text) : say_error(&error, EXIT_FAILURE);
}

/* A gate that cannot see must not pass. */
static bool check_measured(const struct dataset *dataset, int32_t pid, const char *side,
                           struct error *error) {
    struct omission omission = coverage_of_dataset(dataset, pid);
    return !omission.cause || !omission_is_total(omission) ||
           fail(error, "--fail-above: the %s did not measure this profile: %s", side,
                coverage_explain(omission).message);
}

static int judge_and_print(struct capture *capture) {
    const struct selection *selection = &capture->cli_query.selection;
    struct error error;
    if (!capture->options->fail_above.is_set)
        return print(capture, NULL);
    if (!check_measured(&selection->query.dataset, capture->cli_query.pid, "source", &error) ||
        !check_measured(&selection->query.base, 0, "base", &error))
        return say_error(&error, EXIT_FAILURE);
    struct gate gate = gate_judge(selection, capture->options->fail_above.percent);
    int status = print(capture, &gate) ?: gate.verdict == GATE_FAILED ? EXIT_GREW : EXIT_SUCCESS;
    gate_free(&gate);
    return status;
}

int report_run(const struct options *options) {
    struct capture capture;
    struct error error;
    int status = capture_begin(&capture, options, false, &error) && capture_select(&capture, &error)
                     ? judge_and_print(&capture)
                     : say_error(&error, EXIT_FAILURE);
    int command_status = capture_end(&capture);
    if (command_status && status != EXIT_FAILURE)
        say("%s ended with status %d", options->source.command[0], command_status);
    /* A run that broke off has done less, which is no reason to pass. */
    return command_status && options->fail_above.is_set ? status ?: EXIT_FAILURE : status;
}
