/* proftop record. */
#include "core/formats/recording.h"
#include "core/formats/save.h"
#include "tui/commands/capture.h"
#include "tui/commands/commands.h"
#include "tui/commands/outputs.h"
#include "tui/commands/say.h"

#include <unistd.h>

/* One for each -o. Recordings grow as ticks come, so that a crash costs only the last one. */
struct output {
    const char *path;
    enum { SAVED_AT_END, GROWING, FAILED } state;
    struct recording recording;
};

struct recorder {
    struct capture capture;
    ARRAY(struct output) outputs;
};

static void push_tick(void *context, struct slice *slice) {
    struct recorder *recorder = context;
    array_each (output, &recorder->outputs)
        if (output->state == GROWING && capture_window_admits(&recorder->capture.window, slice))
            recording_push(&output->recording, slice);
}

static void give_up(struct output *output, const struct error *error) {
    say("%s", error->message);
    output->state = FAILED;
}

static void start_growing(struct recorder *recorder) {
    struct source *source = &recorder->capture.source;
    struct error error;
    const struct options *options = recorder->capture.options;
    if (source->state != SOURCE_LIVE || options->last_ms || time_range_is_set(&options->range))
        return;
    source->on_tick = push_tick;
    source->context = recorder;
    array_each (output, &recorder->outputs) {
        if (format_for_path(output->path, &error) != &format_recording)
            continue;
        output->state = GROWING;
        if (!recording_open(&output->recording, source->model, RANGE_ALL, output->path, &error))
            give_up(output, &error);
    }
}

static void grow(struct output *output, bool starts_afresh) {
    struct error error;
    if (starts_afresh)
        feed_abandon(&output->recording.feed);
    if (recording_flush(&output->recording, &error))
        return;
    give_up(output, &error);
    recording_close(&output->recording, &error);
}

static void follow(struct recorder *recorder) {
    const struct source *source = &recorder->capture.source;
    unsigned changes = source->changes, history_reloads = source->history_reloads;
    while (capture_step(&recorder->capture)) {
        array_each (output, &recorder->outputs)
            if (output->state == GROWING && source->changes != changes)
                grow(output, source->history_reloads != history_reloads);
        changes = source->changes;
        history_reloads = source->history_reloads;
    }
}

/* `selection` is NULL if the query failed. */
static bool finish(struct output *output, struct selection *selection, struct buffer *written) {
    struct error error;
    if (output->state == SAVED_AT_END)
        return selection && outputs_save(selection, output->path, written);
    if (output->state == GROWING && !recording_close(&output->recording, &error))
        give_up(output, &error);
    if (output->state == GROWING)
        outputs_list(output->path, written);
    return output->state == GROWING;
}

static bool record(struct recorder *recorder) {
    struct capture *capture = &recorder->capture;
    struct error error;
    if (capture->source.has_command && isatty(STDERR_FILENO))
        say("recording %s", capture->options->source.command[0]);
    start_growing(recorder);
    follow(recorder);
    bool is_selected = capture_select(capture, &error), is_done = is_selected;
    if (!is_selected)
        say("%s", error.message);
    struct buffer written = {0};
    array_each (output, &recorder->outputs)
        is_done &= finish(output, is_selected ? &capture->cli_query.selection : NULL, &written);
    if (written.count && model_has_host(capture->source.model))
        say("%s; wrote %s", capture_describe_samples(capture, &(bool){0}).message, written.items);
    else if (written.count)
        say("wrote %s", written.items);
    array_free(&written);
    return is_done;
}

int record_run(const struct options *options) {
    struct error error;
    if (!outputs_check(options, &error))
        return say_error(&error, EXIT_FAILURE);
    struct recorder recorder = {0};
    array_each (path, &options->outputs)
        array_push(&recorder.outputs, (struct output){.path = *path});
    int status = !capture_begin(&recorder.capture, options, false, &error)
                     ? say_error(&error, EXIT_FAILURE)
                 : record(&recorder) ? EXIT_SUCCESS
                                     : EXIT_FAILURE;
    int command_status = capture_end(&recorder.capture);
    array_free(&recorder.outputs);
    return command_status ?: status;
}
