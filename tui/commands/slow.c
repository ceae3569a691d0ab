/* proftop slow. */
#include "tui/commands/slow.h"

#include "core/analysis/turn_coverage.h"
#include "core/analysis/turn_reader.h"
#include "tui/commands/capture.h"
#include "tui/commands/commands.h"
#include "tui/commands/say.h"

static void warn_of_uncounted_keys(const struct options *options) {
    for (size_t i = 0; i < options->tags.count; i++)
        if (!turn_counts_have_key(options->tags.conditions[i].key))
            say("only the slowest turns keep the tag '%s': it narrows the list, not the figures",
                options->tags.conditions[i].key);
    if (options->group_key && !turn_counts_have_key(options->group_key))
        say("there are figures by thread, process and span, but not by '%s'", options->group_key);
}

static int print(const struct capture *capture) {
    const struct options *options = capture->options;
    const struct model *model = capture->source.model;
    struct slow_report report = {
        .query = {model, RANGE_ALL, cli_query_filter(&capture->cli_query), options->group_key,
                  (size_t)options->rows},
        .program = source_program_name(&capture->source),
        .form = stack_form_of(options->hides_inlined, options->folds_runtime,
                              options->shows_interpreter),
    };
    struct buffer text = {0};
    if (!turn_coverage_is_whole(model, RANGE_ALL, report.query.filter.pid, &report.gap))
        say("%s", report.gap.message);
    cli_query_check_tags(options, model);
    warn_of_uncounted_keys(options);
    slow_turns_update(&report.turns, &report.query);
    (options->as_json ? slow_write_json : slow_write_text)(&report, &text);
    slow_turns_free(&report.turns);
    return say_result(&text);
}

int slow_run(const struct options *options) {
    struct capture capture;
    struct error error;
    int status = capture_begin(&capture, options, false, &error) &&
                         turn_coverage_check_source(capture.source.model, &error) &&
                         capture_finish(&capture, &error)
                     ? print(&capture)
                     : say_error(&error, EXIT_FAILURE);
    int command_status = capture_end(&capture);
    if (command_status && status == EXIT_SUCCESS)
        say("%s ended with status %d", options->source.command[0], command_status);
    return status;
}
