#include "core/server/output.h"

#include "core/analysis/dataset.h"
#include "core/base/numbers.h"
#include "core/formats/save.h"
#include "core/server/event_loop.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* The most that a recording loses when the collector is killed. */
    FLUSH_PAUSE_MS = 500,
    /* A profile is written whole, so less often as the run grows long or the writing slow. */
    LEAST_SAVE_PAUSE_MS = 1000,
    MOST_SAVE_PAUSE_MS = 10000,
    PAUSES_IN_A_RUN = 10,
    PAUSE_FOR_COST = 100,
    /* The collector of the run before may still be writing. */
    OUTPUT_LOCK_TIMEOUT_MS = 1000,
    OUTPUT_LOCK_PAUSE_MS = 10,
};

void output_init(struct output *output, const char *path) {
    *output = (struct output){0};
    if (!path)
        return;
    output->path = file_absolute_path(path);
    output->is_recording = format_for_path(path, &output->failure) == &format_recording;
    output->next_write = output->is_recording ? 0 : LEAST_SAVE_PAUSE_MS;
    struct stat status;
    output->is_stream = stat(output->path, &status) == 0 && !S_ISREG(status.st_mode);
}

void output_note_ends(struct output *output, const struct crashes *crashes) {
    if (!output->path)
        return;
    output->has_crash = crashes_any(crashes);
    output->main_pid = crashes->main_pid;
    /* Released at once: a SIGKILL to us after an ordinary stop must not look like a crash. */
    if (!output->main_pid && !output->has_crash && !event_loop_was_aborted())
        output_lock_release(&output->lock, false);
}

static void report_failure(struct output *output, struct model *model) {
    model_notice(model, "PROFTOP_OUTPUT: %s. Save from a viewer to keep the data.",
                 output->failure.message);
}

static enum lock_result acquire_lock(struct output *output, struct model *model,
                                     struct error *error) {
    if (output->is_stream)
        return OUTPUT_LOCK_TAKEN;
    struct buffer kept = {0};
    enum lock_result result = output_lock_acquire(&output->lock, output->path, &kept, error);
    if (kept.count)
        model_notice(
            model, "PROFTOP_OUTPUT: the run before was not seen to end well; its record is now %s.",
            kept.items);
    array_free(&kept);
    return result;
}

/* Scripts wait for the file to appear, so only a run's whole profile goes under its name. */
static bool save_profile(struct output *output, const struct model *model, bool is_partial,
                         struct error *error) {
    struct query query = {0};
    struct selection selection;
    if (!dataset_choose(&query.dataset, model, NULL, NULL, error))
        return false;
    selection_init(&selection);
    selection_update(&selection, &query);
    struct buffer partial = {0};
    output_sibling_name(&partial, output->path, OUTPUT_PARTIAL);
    bool is_saved = save_selection(&selection, is_partial ? partial.items : output->path, error);
    if (is_saved && !is_partial && output->has_partial)
        unlink(partial.items);
    if (is_saved)
        output->has_partial = is_partial;
    array_free(&partial);
    selection_free(&selection);
    output->has_written |= is_saved;
    return is_saved;
}

/* A failure is left for the last write to meet, and to tell. */
static void save_meanwhile(struct output *output, struct model *model, int64_t now) {
    struct error ignored;
    int64_t began = clock_now();
    if (acquire_lock(output, model, &ignored) == OUTPUT_LOCK_TAKEN)
        save_profile(output, model, output->main_pid, &ignored);
    int64_t pause = CLAMP(now / PAUSES_IN_A_RUN, LEAST_SAVE_PAUSE_MS, MOST_SAVE_PAUSE_MS),
            cost = (clock_now() - began) / MILLISECOND;
    output->next_write = now + MAX(pause, cost * PAUSE_FOR_COST);
}

static void grow_recording(struct output *output, struct model *model, struct slice *slice) {
    struct error error;
    enum lock_result lock = output->is_open && !output->main_pid
                                ? OUTPUT_LOCK_TAKEN
                                : acquire_lock(output, model, &error);
    if (output->is_open)
        recording_push(&output->recording, slice);
    else if (lock == OUTPUT_LOCK_BUSY)
        return;
    else if (lock == OUTPUT_LOCK_FAILED)
        output->failure = error;
    else
        output->is_open =
            recording_open(&output->recording, model, RANGE_ALL, output->path, &output->failure);
    output->has_written |= output->is_open;
    if (output->is_open && (slice->to >= output->next_write || output->has_crash)) {
        output->next_write = slice->to + FLUSH_PAUSE_MS;
        if (!recording_flush(&output->recording, &output->failure)) {
            recording_close(&output->recording, &(struct error){0});
            output->is_open = false;
        }
    }
    if (!output->is_open)
        report_failure(output, model);
}

/* After a crash it writes at once, without waiting for debug information: a SIGKILL may be near. */
void output_tick(struct output *output, struct model *model, struct slice *slice) {
    if (output->is_recording && !output->failure.message[0])
        grow_recording(output, model, slice);
    else if (output->path && !output->is_recording && !output->is_stream &&
             (output->main_pid ? slice->to >= output->next_write : output->has_crash))
        save_meanwhile(output, model, slice->to);
}

static bool await_lock(struct output *output, struct model *model) {
    enum lock_result result;
    for (int waited = 0;
         (result = acquire_lock(output, model, &output->failure)) == OUTPUT_LOCK_BUSY &&
         waited < OUTPUT_LOCK_TIMEOUT_MS;
         waited += OUTPUT_LOCK_PAUSE_MS)
        poll(NULL, 0, OUTPUT_LOCK_PAUSE_MS);
    return result == OUTPUT_LOCK_TAKEN;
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
        is_written =
            await_lock(output, model) && save_profile(output, model, false, &output->failure);
    }
    if (is_written)
        output->failure.message[0] = '\0';
    else
        report_failure(output, model);
    /* While we linger for a child that may never come, the next run must be free to write. */
    bool is_crash = output->has_written && (output->has_crash || event_loop_was_aborted());
    if (is_final || !is_crash)
        output_lock_release(&output->lock, is_crash);
}
