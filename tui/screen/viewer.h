/* All that the screens know: the source, and what the user has chosen to see of it. */
#pragma once

#include "core/analysis/threads.h"
#include "tui/screen/foresight.h"
#include "tui/screen/panel.h"
#include "tui/screen/prompt.h"
#include "tui/screen/screen.h"
#include "tui/screen/steps.h"
#include "tui/screen/views/view.h"
#include "tui/screen/widgets/icicle.h"

struct message {
    char text[2048];
    enum style style;
    int64_t expires;
};

/* Something on the screen that a click turns into a key. */
struct button {
    struct rect area;
    int key;
    char label[32];
};

typedef ARRAY(struct button) buttons;

struct viewer {
    struct source *source;
    const struct screen_start *start;
    const struct model *model;
    unsigned generation;
    bool wants_to_quit;

    /* What is chosen. Most of it has a step, by which Esc takes it back. */
    enum view_id view;
    void *states[VIEW_COUNT];
    ARRAY(struct step) steps;
    struct timeline timeline;
    const struct profile *profile;
    size_t measure;
    char type[128]; /* The profile's name, which outlives the model. */
    struct task thread, process;
    struct pattern patterns[PATTERN_COUNT];
    enum grouping grouping;
    struct range baseline;
    function_id function; /* Whose callers are shown, or which is to be found in the flame graph. */
    bool must_reveal;
    size_t next_peak;
    struct icicle icicle;

    /* What follows from that. One selection serves every view, so function ids never change. */
    bool is_stale;    /* A choice changed: refresh before drawing. */
    bool owes_detail; /* Slow work was left for after the next drawing. */
    struct selection selection;
    struct foresight foresight;
    ARRAY(bool) marks;               /* Which functions the search matches. */
    struct readings shown, lifetime; /* Over the range, and up to its end. */
    struct buffer deadlock;
    bool has_several_processes; /* Now, or at some time that was shown. */

    struct panel panel;
    struct rect body;
    buttons tabs, hints;
    struct prompt prompt;
    struct message message;
};

bool viewer_open(struct viewer *viewer, struct source *source, const struct screen_start *start,
                 struct error *error);
void viewer_close(struct viewer *viewer);
/* Starts afresh with the source's new model, keeping the choices that still make sense. */
void viewer_reconnect(struct viewer *viewer);
/* Works out all that the current view needs. */
void viewer_refresh(struct viewer *viewer);
/* For a refresh: true where a key is waiting on a large model. Another refresh then follows. */
bool viewer_puts_off_detail(struct viewer *viewer);
/* Whether the screen stands still while the host runs on. */
bool viewer_is_held(const struct viewer *viewer);

void viewer_show(struct viewer *viewer, enum view_id view);
/* Shows a view from which Esc comes back. */
void viewer_jump(struct viewer *viewer, enum view_id view);
void viewer_choose_profile(struct viewer *viewer, const struct profile *profile);
/* Does nothing where the model has no such type. */
void viewer_choose_type(struct viewer *viewer, const char *type);
/* Empty text takes the pattern off. A bad expression still matches as plain text. */
bool viewer_set_pattern(struct viewer *viewer, enum pattern_id id, const char *text,
                        struct error *error);
__attribute__((format(printf, 3, 4))) void viewer_say(struct viewer *viewer, enum style style,
                                                      const char *format, ...);

struct sample_filter viewer_filter(const struct viewer *viewer);
/* What the choices ask for, of the given profile, or of the chosen one for NULL. */
struct query viewer_query(const struct viewer *viewer, const struct profile *profile);
/* Updates the selection, and the marks. */
void viewer_select(struct viewer *viewer, const struct query *query);
/* Says why the selection is empty, and what to do about it. */
void viewer_explain_nothing(const struct viewer *viewer, struct rect area);
/* NULL where the probe is on; else a sentence that says how to get it. */
const char *viewer_missing_probe(const struct viewer *viewer, const char *probe);

static inline const struct view *viewer_view(const struct viewer *viewer) {
    return views[viewer->view];
}

/* A file from another tool has no threads or charts to show. */
static inline bool viewer_can_show(const struct viewer *viewer) {
    return !viewer_view(viewer)->needs_timeline || model_has_timeline(viewer->model);
}

static inline const bool *viewer_marks(const struct viewer *viewer) {
    return pattern_is_set(&viewer->patterns[PATTERN_FUNCTIONS]) ? viewer->marks.items : NULL;
}

static inline const struct profile *viewer_profile(const struct viewer *viewer, const char *type) {
    return catalog_find(&viewer->model->catalog, &viewer->model->names, type);
}
