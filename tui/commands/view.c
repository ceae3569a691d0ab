/* proftop SOURCE, and proftop alone: opens the screens. */
#include "core/formats/load.h"
#include "tui/commands/commands.h"
#include "tui/commands/say.h"
#include "tui/screen/screen.h"
#include "tui/screen/terminal/terminal.h"

/* A path is opened first, since what is wrong with it is the more useful thing to hear. Nothing is
 * launched or attached to until there is a terminal to show it on. */
static bool open_source(struct source *source, const struct source_request *request,
                        struct error *error) {
    if (request->kind != SOURCE_PATH)
        return terminal_check(error) && source_open(source, request, error);
    return source_open(source, request, error) && terminal_check(error);
}

static bool show(const struct options *options, struct source_request request,
                 const struct model *base, struct error *error) {
    const struct screen_start start = {
        .type = options->type,
        .sample_index = options->sample_index,
        .thread_pattern = options->thread,
        .focus = options->focus,
        .hide = options->hide,
        .base = base,
        .last_ms = options->last_ms,
        .range = options->range,
        .tags = &options->tags,
        .group_key = options->group_key,
        .hides_inlined = options->hides_inlined,
        .folds_runtime = options->folds_runtime,
        .shows_interpreter = options->shows_interpreter,
        .scale = options->scale,
    };
    struct source source = {0};
    request.captures_output = request.reconnects = true;
    bool is_shown = (!request.command || screen_start_needs_no_history(&start, error)) &&
                    open_source(&source, &request, error) && screen_run(&source, &start, error);
    source_end_command(&source);
    source_close(&source);
    return is_shown;
}

static bool pick_and_show(const struct options *options, const struct model *base,
                          struct error *error) {
    struct source_request request = options->source;
    struct candidate chosen = {0};
    if (request.kind != SOURCE_PATH || request.path)
        return show(options, request, base, error);
    if (!terminal_check(error) || !screen_pick(&chosen, error))
        return false;
    request.kind = chosen.socket[0] ? SOURCE_PATH : SOURCE_PROCESS;
    request.path = chosen.socket;
    request.pid = chosen.pid;
    return !chosen.pid || show(options, request, base, error);
}

int view_run(const struct options *options) {
    struct model base;
    struct error error;
    model_init(&base, MODEL_VIEWER_BUDGET);
    bool is_loaded = !options->base || load_file(&base, options->base, &error);
    say_notices(&base, 0, options->base);
    bool is_shown = is_loaded && pick_and_show(options, options->base ? &base : NULL, &error);
    model_free(&base);
    return is_shown ? EXIT_SUCCESS : say_error(&error, EXIT_FAILURE);
}
