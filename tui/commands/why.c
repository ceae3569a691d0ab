/* proftop why. */
#include "core/analysis/process_summary.h"
#include "core/findings/by_tag.h"
#include "core/findings/telling.h"
#include "tui/commands/capture.h"
#include "tui/commands/commands.h"
#include "tui/commands/say.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"

/* Long enough to tell a trend from a burst. */
enum { DEFAULT_SECONDS = 10 };

/* The words that name the source again, for the evidence's command. */
static void name_source(const struct options *options, const char *pid, word_list *words) {
    if (options->source.command) {
        array_push(words, "--");
        for (char *const *word = options->source.command; *word; word++)
            array_push(words, *word);
    } else if (options->source.pid) {
        array_push(words, "-p");
        array_push(words, pid);
    } else {
        array_push(words, options->source.path);
    }
    array_push(words, NULL);
}

/* One process is judged as with -p, so that its chains still lead to the others. */
static void judge(const struct capture *capture, const struct model *base,
                  struct findings *findings) {
    const struct options *options = capture->options;
    const struct model *model = capture->source.model;
    struct process_choice processes = {capture->source.pid};
    if (tag_filter_part(&options->tags, true).count &&
        !process_choice_make(&processes, model, RANGE_ALL, processes.pid, &options->tags))
        say("no process passes --tag; proftop memory --group process, pid or title lists them");
    findings_update(findings, &(struct findings_query){model, RANGE_ALL, processes.pid, base,
                                                       .scale = options->scale});
    struct tag_filter rest =
        processes.list.count == 1 ? tag_filter_part(&options->tags, false) : options->tags;
    size_t left_out = findings_keep_tagged(findings, &rest);
    cli_query_check_tags(options, model);
    if (left_out)
        say("--tag leaves out %zu problem%s", left_out, left_out == 1 ? "" : "s");
    process_choice_free(&processes);
}

static int print(const struct capture *capture) {
    const struct options *options = capture->options;
    const struct source *source = &capture->source;
    const struct model *base = options->base ? &capture->cli_query.base : NULL;
    if (!model_has_host(source->model) || (base && !model_has_host(base))) {
        say("%s has a profile but no history of threads and memory; use proftop report, or "
            "record to a .proftop file",
            model_has_host(source->model) ? "the baseline" : "this file");
        return EXIT_FAILURE;
    }
    struct findings findings = {0};
    judge(capture, base, &findings);
    if (range_length(findings.covered) < FINDINGS_LEAST_MS) {
        say("under a second of the program was seen, which is too little to judge");
        findings_free(&findings);
        return EXIT_FAILURE;
    }
    struct phrase pid = phrase_of("%d", options->source.pid);
    word_list words = {0};
    name_source(options, pid.text, &words);
    bool is_launched = options->source.command;
    struct findings_source named = {words.items, !is_launched && !source->is_attached, !is_launched,
                                    options->group_key};
    struct buffer text = {0};
    (options->as_json ? findings_write_json : findings_write_text)(&findings, &named, &text);
    array_free(&words);
    findings_free(&findings);
    return say_result(&text);
}

/* A process that we attach to has no history, and one that has just started has too little. */
static void await_enough(struct capture *capture) {
    const struct options *options = capture->options;
    const struct source *source = &capture->source;
    if (options->duration_ms || options->source.command || source->state != SOURCE_LIVE ||
        (!source->is_attached && options->last_ms) || time_range_is_set(&options->range))
        return;
    int64_t missing = DEFAULT_SECONDS * SECOND - history_end(&source->model->history) * MILLISECOND;
    if (missing > 0)
        capture->close_at = clock_now() + missing;
}

int why_run(const struct options *options) {
    struct capture capture;
    struct error error;
    bool is_done = capture_begin(&capture, options, true, &error);
    if (is_done) {
        await_enough(&capture);
        if (capture.close_at > clock_now() && capture.close_at != INT64_MAX &&
            !time_range_is_set(&options->range))
            say("watching until there are %d seconds to judge; -d SECONDS sets how long",
                DEFAULT_SECONDS);
        is_done = capture_finish(&capture, &error);
    }
    int status = is_done ? print(&capture) : say_error(&error, EXIT_FAILURE);
    capture_end(&capture);
    return status;
}
