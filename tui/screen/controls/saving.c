/* The save key. */
#include "core/base/text.h"
#include "core/formats/save.h"
#include "tui/screen/controls/handlers.h"

#include <ctype.h>
#include <sys/stat.h>
#include <time.h>

enum { NAME_PART_BYTES = 24 };

static void add_name_part(struct buffer *path, const char *text) {
    for (size_t i = 0; text[i] && i < NAME_PART_BYTES; i++) {
        bool is_plain = isascii(text[i]) && (isalnum(text[i]) || (i && text[i] == '-'));
        buffer_add(path, is_plain ? text + i : "_", 1);
    }
    if (*text)
        buffer_add_text(path, "-");
}

static void suggest_path(const struct viewer *viewer, struct buffer *path) {
    char stamp[32];
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&now, &(struct tm){0}));
    add_name_part(path, text_basename(model_text(viewer->model, viewer->model->host.name)));
    add_name_part(path, viewer_shown_type(viewer));
    buffer_add_text(path, stamp);
    size_t stem = path->count;
    buffer_add_text(path, format_folded.extension);
    for (int copy = 2; lstat(path->items, &(struct stat){0}) == 0; copy++) {
        path->count = stem;
        buffer_format(path, "-%d%s", copy, format_folded.extension);
    }
}

static bool save_shown(struct viewer *viewer, const char *path, struct error *error) {
    const struct view *view = viewer_view(viewer);
    struct query query = view->query && viewer_can_show(viewer)
                             ? view->query(viewer, viewer->states[viewer->view])
                             : viewer_query(viewer, NULL);
    ARRAY(const char *) zoom = {0};
    if (view->has_icicle)
        array_each (function, &viewer->icicle.zoom)
            array_push(&zoom, selection_name(&viewer->selection, *function));
    query.zoom = zoom.items;
    query.zoom_depth = zoom.count;
    query.inverted &= view->has_icicle;
    viewer_select(viewer, &query);
    bool is_saved = save_selection(&viewer->selection, path, error);
    array_free(&zoom);
    viewer->is_stale = true;
    return is_saved;
}

static bool may_write(struct viewer *viewer, const char *path, struct error *error) {
    struct stat status;
    if (!*path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return fail(error, "give the name of a file");
    if (!format_for_path(path, error))
        return false;
    /* A pipe that nobody reads would freeze the screen. */
    if (stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISDIR(status.st_mode)))
        return fail(error, "%s is not a plain file: choose another name", path);
    return lstat(path, &status) != 0 ||
           prompt_confirm(&viewer->prompt, "That file exists. Overwrite it?");
}

static bool accept_path(struct viewer *viewer, const char *text, struct error *error) {
    struct buffer path = {0};
    const char *home = text_starts_with(text, "~/") ? getenv("HOME") : NULL;
    buffer_format(&path, "%s%s", home ?: "", text + (home != NULL));
    bool is_saved = may_write(viewer, path.items, error) && save_shown(viewer, path.items, error);
    if (is_saved && format_for_path(path.items, error) == &format_recording)
        viewer_say(viewer, STYLE_GOOD, "Saved everything to %s", path.items);
    else if (is_saved && !viewer->selection.paths.count)
        viewer_say(viewer, STYLE_WARNING, "Saved %s, but it holds no samples", path.items);
    else if (is_saved)
        viewer_say(viewer, STYLE_GOOD, "Saved %s", path.items);
    array_free(&path);
    return is_saved;
}

void saving_begin(struct viewer *viewer, enum action action) {
    static const struct prompt_kind kind = {
        .note = "What is shown: .folded .pb.gz .svg .json .txt .trace   Everything: .proftop",
        .holds_time = true,
        .accept = accept_path,
    };
    struct buffer path = {0};
    suggest_path(viewer, &path);
    prompt_open(&viewer->prompt, &kind, "Save as: ", path.items);
    /* What is on the screen now is what gets saved, so its slices must not merge meanwhile. */
    struct history *history = &viewer->source->model->history;
    history->held_from = MIN(history->held_from, viewer->timeline.now);
    array_free(&path);
}
