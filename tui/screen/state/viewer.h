/* All that the screens know: the source, and what the user has chosen to see of it. */
#pragma once

#include "core/findings/findings.h"
#include "tui/screen/state/prompt.h"
#include "tui/screen/state/view.h"
#include "tui/screen/widgets/chart_panel.h"
#include "tui/screen/widgets/icicle.h"
#include "tui/source/source.h"

/* Less history than this is added up faster than anyone notices. */
enum { LARGE_HISTORY_BYTES = 2 << 20 };

enum pattern_id {
    PATTERN_FUNCTIONS,
    PATTERN_THREAD_NAMES,
    PATTERN_FOCUS,
    PATTERN_HIDE,
    PATTERN_FIRST_ROW_FILTER, /* One for each view. */
    PATTERN_COUNT = PATTERN_FIRST_ROW_FILTER + VIEW_COUNT,
};

/* A choice is a filter, a reshaping or a jump that is in force, and that Esc undoes. */
enum choice_kind {
    CHOICE_JUMP = PATTERN_COUNT, /* The numbers before it are the pattern ids. */
    CHOICE_CURSOR,
    CHOICE_BASELINE,
    CHOICE_BASE_FILE,
    CHOICE_THREAD,
    CHOICE_PROCESS,
    CHOICE_TAG, /* One for each condition. */
    CHOICE_SLOWER_THAN,
    CHOICE_ORDINARY, /* The ordinary turns are the baseline of the slow ones. */
    CHOICE_IDLE,
    CHOICE_GROUPING,
    CHOICE_NO_INLINED,
    CHOICE_FOLDED,
    CHOICE_INTERPRETER,
    CHOICE_INVERTED,
    CHOICE_ZOOM,
    CHOICE_THRESHOLD,
    CHOICE_STACK_PANE,
    CHOICE_KIND_COUNT,
};

struct choice {
    enum choice_kind kind;
    /* Where a jump came from: */
    enum view_id view;
    function_id function;
    const struct profile *profile;
    size_t measure;
    size_t condition;    /* A tag's position in the filter. */
    bool came_with_jump; /* Undoing it undoes the choice before it too. */
};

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

/* A new notice has rows of its own for a while. */
struct notice_rows {
    size_t announced;
    bool is_shown;
    int64_t expires;
    struct button button; /* Counts them, once the rows are gone. */
};

struct viewer {
    struct source *source;
    const struct view *const *views;  /* By view_id. */
    const struct model *model, *base; /* `base` is from --base, or NULL. */
    unsigned generation;
    enum scale_choice scale;
    bool wants_to_quit;

    /* What is chosen. Most of it counts only while its kind is in `choices`. */
    enum view_id view;
    void *states[VIEW_COUNT];
    ARRAY(struct choice) choices; /* The latest last. */
    struct timeline timeline;
    const struct profile *profile;
    size_t measure;
    char type[128]; /* The profile's name, which outlives the model. */
    struct task thread, process;
    struct pattern patterns[PATTERN_COUNT];
    struct tag_filter tags;
    char group_key[NAME_MAX_BYTES + 1];
    struct range baseline;
    function_id function; /* Whose callers are shown, or which is to be found in the flame graph. */
    bool must_reveal;     /* The flame graph has yet to move to `function`. */
    struct icicle icicle;
    struct turn turn; /* The one that VIEW_TURN shows. */

    /* What follows from that. One selection serves every view, so function ids never change. */
    bool is_stale;          /* A choice changed: refresh before drawing. */
    bool has_deferred_work; /* Slow work was left for after the next drawing. */
    struct selection selection;
    size_t next_warmup, warmup_steps; /* See refresh.c. */
    int64_t warmup_due;
    ARRAY(bool) matches;             /* Which functions the search matches. */
    struct readings shown, lifetime; /* Over the range, and up to its end. */
    struct buffer deadlock;
    struct findings findings;   /* See viewer_update_findings. */
    bool has_several_processes; /* Now, or at some time that was shown. */

    struct chart_panel panel;
    struct rect body, status; /* The latter is the bottom of the former. */
    buttons tabs, hints;
    struct prompt prompt;
    struct message message;
    struct notice_rows notices;
};

bool viewer_has(const struct viewer *viewer, enum choice_kind kind);
/* Makes it the latest choice, or forgets it. Its value, if any, is the caller's to set. */
void viewer_set(struct viewer *viewer, enum choice_kind kind, bool is_on);
/* True while a key's effect is being worked out on a large history. A view should then leave out
 * what is slow and optional: another refresh follows the drawing. */
bool viewer_defers_slow_work(struct viewer *viewer);
/* Whether the screen stands still while the host runs on. */
bool viewer_is_held(const struct viewer *viewer);

void viewer_show(struct viewer *viewer, enum view_id view);
/* Shows a view from which Esc comes back. */
void viewer_jump(struct viewer *viewer, enum view_id view);

struct exact_tag {
    const char *key, *value; /* The value "" is for samples that lack the key. */
};

/* The same, narrowed to these tags, which the same Esc takes off. On failure it says why. */
bool viewer_jump_to_tags(struct viewer *viewer, enum view_id view, const struct exact_tag *tags,
                         size_t count);
/* The function under the cursor, or 0. */
function_id viewer_selected_function(const struct viewer *viewer);
/* Opens the callers of a function (ACTION_CALLS), or its place in the flame graph. */
void viewer_follow(struct viewer *viewer, function_id function, enum action action);
void viewer_choose_profile(struct viewer *viewer, const struct profile *profile);
/* Does nothing where the model has no such type. */
void viewer_choose_type(struct viewer *viewer, const char *type);
/* Empty text takes the pattern off. A bad expression still matches as plain text. */
bool viewer_set_pattern(struct viewer *viewer, enum pattern_id id, const char *text,
                        struct error *error);
/* Takes "KEY=REGEX". */
bool viewer_add_tag(struct viewer *viewer, const char *text, struct error *error);
/* One that is not set takes it off. */
void viewer_set_slower_than(struct viewer *viewer, struct slower_than threshold);
/* "" takes the grouping off. */
void viewer_group_by(struct viewer *viewer, const char *key);
/* For when the tree changes shape, which leaves the flame graph's zoom and cursor nowhere. */
void viewer_drop_zoom(struct viewer *viewer);
__attribute__((format(printf, 3, 4))) void viewer_say(struct viewer *viewer, enum style style,
                                                      const char *format, ...);

/* Growth counts from the baseline's end or the reset, where there is one; else over the range. */
struct range viewer_growth_range(const struct viewer *viewer);
struct sample_filter viewer_filter(const struct viewer *viewer);
/* What the choices ask for, of the given profile, or of the chosen one for NULL. */
struct query viewer_query(const struct viewer *viewer, const struct profile *profile);
/* Updates the selection, and then the matches. */
void viewer_select(struct viewer *viewer, const struct query *query);
void viewer_update_matches(struct viewer *viewer);
/* Judges the range that is shown, or the minute up to its end if that is longer. Of a large history
 * it judges only that minute, unless it `may_be_slow`. */
void viewer_update_findings(struct viewer *viewer, bool may_be_slow);

static inline const struct view *viewer_view(const struct viewer *viewer) {
    return viewer->views[viewer->view];
}

static inline bool viewer_has_tab(const struct viewer *viewer, enum view_id id) {
    const struct view *view = viewer->views[id];
    return view->key && (id == viewer->view || !view->has_tab || view->has_tab(viewer));
}

static inline enum stack_form viewer_stack_form(const struct viewer *viewer) {
    return stack_form_of(viewer_has(viewer, CHOICE_NO_INLINED), viewer_has(viewer, CHOICE_FOLDED),
                         viewer_has(viewer, CHOICE_INTERPRETER));
}

/* The pattern that `/` edits in this view. */
static inline enum pattern_id viewer_search(const struct viewer *viewer) {
    return viewer_view(viewer)->searches_functions ? PATTERN_FUNCTIONS
                                                   : PATTERN_FIRST_ROW_FILTER + viewer->view;
}

static inline const struct pattern *viewer_row_filter(const struct viewer *viewer) {
    return &viewer->patterns[PATTERN_FIRST_ROW_FILTER + viewer->view];
}

static inline bool viewer_shows_row(const struct viewer *viewer, const char *text) {
    const struct pattern *filter = viewer_row_filter(viewer);
    return !pattern_is_set(filter) || pattern_matches(filter, text);
}

/* A file from another tool has no threads or charts to show. */
static inline bool viewer_can_show(const struct viewer *viewer) {
    const struct view *view = viewer_view(viewer);
    return (!view->needs_timeline || model_has_timeline(viewer->model)) &&
           (!view->needs_host || model_has_host(viewer->model));
}

static inline const bool *viewer_matches(const struct viewer *viewer) {
    return pattern_is_set(&viewer->patterns[PATTERN_FUNCTIONS]) ? viewer->matches.items : NULL;
}

/* The chosen profile type, or that of a view which ignores the choice. */
const char *viewer_shown_type(const struct viewer *viewer);

static inline const struct profile *viewer_profile(const struct viewer *viewer, const char *type) {
    return catalog_find(&viewer->model->catalog, &viewer->model->names, type);
}
