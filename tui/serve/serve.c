/* proftop serve. */
#include "tui/commands/cli_query.h"
#include "tui/commands/commands.h"
#include "tui/commands/interrupts.h"
#include "tui/commands/say.h"
#include "tui/serve/server.h"

#define DEFAULT_ADDRESS "127.0.0.1:6060"

/* What the log has said of the source so far. */
struct logged {
    unsigned generation;
    size_t notices;
    bool has_ended;
};

/* It may search the history, so it is asked only when there is something to say. */
static const char *name_of(const struct source *source) {
    return model_text(source->model, source_program_name(source));
}

static void log_changes(const struct source *source, bool awaits_restart, struct logged *logged) {
    const struct model *model = source->model;
    if (source->generation != logged->generation) {
        *logged = (struct logged){source->generation};
        say("now watching %s, process %d", name_of(source), model->host.pid);
    }
    say_notices(model, logged->notices, NULL);
    logged->notices = model->notices.count;
    if (source->state == SOURCE_ENDED && !logged->has_ended)
        say("%s has ended: %s%s", name_of(source), source->ending.message,
            awaits_restart ? "; waiting for it to start again" : "");
    else if (source->has_pid_ended && !logged->has_ended)
        say("%s has ended", name_of(source));
    logged->has_ended = source->state == SOURCE_ENDED || source->has_pid_ended;
}

static bool is_over(const struct source *source, enum source_kind kind) {
    return kind == SOURCE_COMMAND ? !source->command_is_running
                                  : kind == SOURCE_PROCESS && !source_is_running(source);
}

/* Before the first tick nothing has been measured, not even the resident memory. */
static void await_first_tick(struct source *source) {
    while (source_is_running(source) && !source->model->history.slices.count &&
           !source_is_silent(source))
        source_wait(source, NULL, 0, INT64_MAX);
}

static bool refuse_range(struct error *error) {
    return fail(error, "this program has no history yet to take --from and --to of; record it, and "
                       "serve the recording");
}

/* A stretch of history is served as a recording of it would be. */
static bool take_range(struct source *source, const struct options *options, struct error *error) {
    if (!time_range_is_set(&options->range))
        return true;
    if (source->is_attached)
        return refuse_range(error);
    source_freeze(source);
    return cli_query_crop(options, source->model, NULL, error);
}

static bool serve(const struct listener *listener, struct source *source,
                  const struct options *options, int interrupts, struct error *error) {
    const struct query shape = {.filter.tags = &options->tags,
                                .group_key = options->group_key,
                                .folds_runtime = options->folds_runtime,
                                .shows_interpreter = options->shows_interpreter};
    enum source_kind kind = options->source.kind;
    struct server server;
    struct logged logged = {0};
    await_first_tick(source);
    if (options->tags.slower_than.is_set && !slower_than_check_source(source->model, error))
        return fail(error, "--slower-than: %s", error->message);
    if (!take_range(source, options, error) ||
        !server_start(&server, listener, source, &shape, error))
        return false;
    if (source->state == SOURCE_FILE)
        cli_query_check_tags(options, source->model);
    cli_query_explain_threshold(options, source->model, source->pid);
    if (!listener->is_loopback)
        say("warning: %s is open to the network with no password, and shows the program's "
            "arguments and code; keep it behind a firewall",
            listener->url);
    say("serving %s/debug/pprof/ and /metrics", listener->url);
    for (;;) {
        int64_t due = server_work(&server);
        log_changes(source, kind == SOURCE_PATH, &logged);
        if (interrupts_handle(interrupts, source) || is_over(source, kind))
            break;
        source_wait(source, (const int[]){server.fd, interrupts}, 2, due);
    }
    if (is_over(source, kind))
        server_finish_jobs(&server);
    server_stop(&server);
    return true;
}

int serve_run(const struct options *options) {
    struct listener listener;
    struct error error;
    if (!listener_parse(&listener, options->listen ?: DEFAULT_ADDRESS, &error))
        return say_error(&error, EXIT_USAGE);
    if (options->source.command && time_range_is_set(&options->range) && !refuse_range(&error))
        return say_error(&error, EXIT_USAGE);
    if (!listener_open(&listener, &error))
        return say_error(&error, EXIT_FAILURE);
    interrupts_survive_sigpipe();
    struct source source;
    struct source_request request = options->source;
    request.reconnects = true;
    int interrupts;
    int status = interrupts_open_source(&source, &request, &interrupts, &error) &&
                         serve(&listener, &source, options, interrupts, &error)
                     ? EXIT_SUCCESS
                     : say_error(&error, EXIT_FAILURE);
    return interrupts_close_source(&source, interrupts) ?: status;
}
