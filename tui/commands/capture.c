#include "tui/commands/capture.h"

#include "core/analysis/readings.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/base/units.h"
#include "tui/commands/interrupts.h"
#include "tui/commands/say.h"
#include "tui/source/child.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    /* How long to wait for the "end" message after the command exits. None comes if the command
     * left a daemon running. */
    END_GRACE_MS = 1500,
    /* A collector that has just attached must poll /proc a few times to know the threads'
     * states. */
    SETTLE_MS = 100,
};

static const char *host_name(const struct capture *capture) {
    name_id name = source_program_name(&capture->source);
    return name ? model_text(capture->source.model, name) : "the program";
}

static void crop(struct capture *capture) {
    struct model *model = capture->source.model;
    if (history_span(&model->history, capture->window.range).last < model->history.slices.count)
        model->runs = RUNS_CUT_SHORT;
    history_crop(&model->history, capture->window.range, &model->catalog);
}

/* A command may yet define a profile of its own, so only the others can be checked this early. */
static bool check_early(struct capture *capture, struct error *error) {
    const struct model *model = capture->source.model;
    const char *type = capture->options->type;
    const struct profile *known = type ? catalog_find(&model->catalog, &model->names, type) : NULL;
    if (capture->is_snapshot || (capture->source.has_command && !capture->source.is_attached &&
                                 type && (!known || profile_may_yield_name(known))))
        return true;
    return cli_query_choose(&capture->cli_query, model, &(struct dataset){0}, error);
}

static void warn_of_unused_settings(const struct capture *capture) {
    const struct source_settings *settings = &capture->options->source.settings;
    if (capture->source.is_attached &&
        (settings->socket || settings->output || settings->heap_rate))
        say("--socket, --exit-output and --heap-rate do nothing for a program watched from "
            "outside");
}

static void open_window(struct capture *capture) {
    struct source *source = &capture->source;
    int64_t duration = capture->options->duration_ms;
    bool has_joined = source->has_command && source->model->host.pid != source->command_pid;
    if (has_joined)
        say("%s already has that socket, so the profile holds it too; --socket picks another",
            host_name(capture));
    if (has_joined || (duration && !source->has_command)) {
        capture_window_open(&capture->window, source, duration);
        return;
    }
    capture_window_open_at_start(&capture->window, duration);
    if (source->has_command)
        return;
    if (!source->is_attached)
        capture->close_at = 0;
    else if (capture->close_at != INT64_MAX)
        say("sampling %s until %s; press Ctrl-C to stop", host_name(capture),
            clock_time_dated(capture->range_end, CLOCK_SECONDS, clock_time_now()).text);
    else if (capture->is_snapshot)
        capture->close_at = clock_now() + SETTLE_MS * MILLISECOND;
    else
        say("sampling %s until it ends; press Ctrl-C to stop, or give -d SECONDS",
            host_name(capture));
}

/* A program that is launched or attached to has no history, so --to says when to stop. */
static bool close_at_range_end(struct capture *capture, struct error *error) {
    int64_t now = clock_time_now();
    if (!time_range_deadline(&capture->options->range, now, &capture->range_end, error))
        return false;
    if (capture->range_end - now < INT64_MAX / 2 / MILLISECOND)
        capture->close_at = clock_now() + (capture->range_end - now) * MILLISECOND;
    return true;
}

bool capture_begin(struct capture *capture, const struct options *options, bool is_snapshot,
                   struct error *error) {
    *capture = (struct capture){
        .options = options, .interrupts = -1, .close_at = INT64_MAX, .is_snapshot = is_snapshot};
    if (!cli_query_init(&capture->cli_query, options, error) ||
        (options->source.command && !close_at_range_end(capture, error)) ||
        !interrupts_open_source(&capture->source, &options->source, &capture->interrupts, error) ||
        (options->source.pid && capture->source.is_attached &&
         !close_at_range_end(capture, error)) ||
        !check_early(capture, error))
        return false;
    capture->cli_query.pid = capture->source.pid;
    warn_of_unused_settings(capture);
    open_window(capture);
    while (capture->window.phase == WINDOW_OPENING)
        capture_step(capture);
    crop(capture);
    return true;
}

/* A launched command has the terminal to itself, unless its output goes elsewhere. */
static void show_progress(const struct capture *capture) {
    const struct options *options = capture->options;
    if (!isatty(STDERR_FILENO) || tcgetpgrp(STDERR_FILENO) != getpgrp() ||
        capture->window.phase != WINDOW_OPEN || capture->is_snapshot ||
        (capture->source.has_command && isatty(STDOUT_FILENO)))
        return;
    struct range covered = history_snap(&capture->source.model->history, capture->window.range);
    say_progress("sampling %s: %" PRId64 "s%s%s, %s", host_name(capture),
                 (covered.to - covered.from) / 1000, options->duration_ms ? " of " : "",
                 options->duration_ms ? units_duration(options->duration_ms).text : "",
                 capture_describe_samples(capture, &(bool){0}).message);
}

bool capture_step(struct capture *capture) {
    struct source *source = &capture->source;
    struct capture_window *window = &capture->window;
    if (source->has_command && !source->command_is_running)
        capture->close_at = MIN(capture->close_at, clock_now() + END_GRACE_MS * MILLISECOND);
    if (clock_now() >= capture->close_at) {
        capture->close_at = INT64_MAX;
        capture_window_close(window, source);
    }
    capture_window_advance(window, source);
    if (window->phase == WINDOW_CLOSED)
        return false;
    unsigned changes = source->changes;
    source_wait(source, &capture->interrupts, 1, MIN(window->deadline, capture->close_at));
    if (interrupts_handle(capture->interrupts, source))
        capture_window_close(window, source);
    if (source->history_reloads != capture->history_reloads) {
        capture->history_reloads = source->history_reloads;
        crop(capture);
    }
    if (source->changes != changes)
        show_progress(capture);
    return true;
}

bool capture_finish(struct capture *capture, struct error *error) {
    struct source *source = &capture->source;
    while (capture_step(capture)) {
    }
    say_progress_done();
    if (!source->command_is_running)
        child_unblock_signals();
    /* A daemon that the command left behind keeps the collector from saying that it has ended. */
    if (source->state == SOURCE_LIVE && !source_is_silent(source))
        source_note_whole_run(source);
    crop(capture);
    say_notices(source->model, 0, NULL);
    if (source->state == SOURCE_ENDED && !source->model->end_reason)
        say("%s; this is what came before", source->ending.message);
    else if (source->state == SOURCE_ENDED && !source->has_command)
        say("%s has ended: %s", host_name(capture), source->ending.message);
    else if (source->has_pid_ended)
        say("%s has ended", host_name(capture));
    else if (source_is_silent(source))
        say("the collector has said nothing for %d s; this is what came before",
            CONNECTION_TIMEOUT_SECONDS);
    return cli_query_crop(capture->options, source->model, NULL, error);
}

bool capture_select(struct capture *capture, struct error *error) {
    struct dataset dataset;
    if (!capture_finish(capture, error) ||
        !cli_query_choose(&capture->cli_query, capture->source.model, &dataset, error))
        return false;
    source_keep_last_state(&capture->source, &dataset);
    return cli_query_select(&capture->cli_query, &dataset, error);
}

struct error capture_describe_samples(const struct capture *capture, bool *has_gaps) {
    struct readings readings;
    struct error text;
    readings_of_range(capture->source.model, RANGE_ALL, capture->source.pid, &readings);
    const int64_t *values = readings.values;
    error_set(&text, "%" PRId64 " samples, %" PRId64 " lost", values[SERIES_SAMPLES],
              values[SERIES_LOST]);
    if (values[SERIES_CUT])
        error_set(&text, "%s, %" PRId64 " cut short", text.message, values[SERIES_CUT]);
    if (values[SERIES_UNREAD])
        error_set(&text, "%s, %" PRId64 " with unread Python frames", text.message,
                  values[SERIES_UNREAD]);
    *has_gaps = values[SERIES_LOST] || values[SERIES_CUT] || values[SERIES_UNREAD];
    return text;
}

int capture_end(struct capture *capture) {
    struct source *source = &capture->source;
    source->on_tick = NULL;
    if (source->command_is_running && source->state == SOURCE_LIVE)
        say("waiting for %s to end", capture->options->source.command[0]);
    cli_query_free(&capture->cli_query);
    return interrupts_close_source(source, capture->interrupts);
}
