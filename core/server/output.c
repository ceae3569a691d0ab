#include "core/server/output.h"

#include "core/analysis/subject.h"
#include "core/formats/save.h"

#include <unistd.h>

/* The most that a recording loses when the collector is killed. */
enum { FLUSH_PAUSE_MS = 500 };

void output_init(struct output *output, const char *path) {
    *output = (struct output){0};
    if (!path)
        return;
    struct buffer absolute = {0};
    char *folder = path[0] == '/' ? NULL : getcwd(NULL, 0);
    buffer_format(&absolute, "%s%s%s", folder ? folder : "", folder ? "/" : "", path);
    free(folder);
    output->path = absolute.items;
    output->is_recording = format_for_path(path, &output->failure) == &format_recording;
}

static void report_failure(struct output *output, struct model *model) {
    model_notice(model, "PROFTOP_OUTPUT: %s. Save from a viewer to keep the data.",
                 output->failure.message);
}

void output_tick(struct output *output, struct model *model, struct slice *slice) {
    if (!output->is_recording || output->failure.message[0])
        return;
    if (output->is_open)
        recording_push(&output->recording, slice);
    else
        output->is_open =
            recording_open(&output->recording, model, RANGE_ALL, output->path, &output->failure);
    if (output->is_open && slice->to - output->flushed_at >= FLUSH_PAUSE_MS) {
        output->flushed_at = slice->to;
        if (!recording_flush(&output->recording, &output->failure)) {
            recording_close(&output->recording, &(struct error){0});
            output->is_open = false;
        }
    }
    if (!output->is_open)
        report_failure(output, model);
}

static bool save_profile(struct output *output, const struct model *model) {
    struct selector selector = {0};
    struct selection selection;
    if (!subject_choose(&selector.subject, model, NULL, NULL, &output->failure))
        return false;
    selection_init(&selection);
    selection_update(&selection, &selector);
    bool is_saved = save_selection(&selection, output->path, &output->failure);
    selection_free(&selection);
    return is_saved;
}

void output_write(struct output *output, struct model *model, bool is_final) {
    if (!output->path)
        return;
    bool is_written;
    if (output->is_open) {
        is_written = is_final ? recording_close(&output->recording, &output->failure)
                              : recording_flush(&output->recording, &output->failure);
        output->is_open = !is_final;
    } else {
        /* Also for a recording that broke off: there may be room again by now. */
        is_written = save_profile(output, model);
    }
    if (is_written)
        output->failure.message[0] = '\0';
    else
        report_failure(output, model);
}
