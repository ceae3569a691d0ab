/* The profile types, to choose one from. Where a file has only one, its sample types. */
#include "core/analysis/coverage.h"
#include "tui/screen/state/choices.h"

enum { TYPE, SHOWS, NOTE, COLUMN_COUNT };

static const struct column columns[COLUMN_COUNT] = {
    [TYPE] = {"TYPE", CELL_TEXT, 12, .most = 24},
    [SHOWS] = {"SHOWS", CELL_TEXT, 12, .most = 52},
    [NOTE] = {"NOTE", CELL_TEXT, 12, .stretch = 1, .drop_rank = 1},
};

static const char *const meanings[][2] = {
    {"cpu", "time on a CPU"},
    {"wall", "all time, running or waiting"},
    {"offcpu", "time spent waiting, for anything"},
    {"heap", "heap in use, by where it was allocated"},
    {"allocs", "all that was allocated, freed or not"},
    {"mmap", "mapped memory in use"},
    {"block", "waits for locks and conditions, by who waited"},
    {"mutex", "waits for locks, by who held them"},
    {"threads", "the threads alive, by their stacks"},
    {"threadcreate", "the stacks that made threads"},
    {"faults", "memory, by the stack that first touched it"},
    {"fds", "open descriptors, by where they were opened"},
};

static const char *const omissions[] = {
    [OMISSION_NONE] = "",
    [OMISSION_ATTACHED] = "needs probes",
    [OMISSION_TURNED_OFF] = "turned off",
};

static bool lists_measures(const struct viewer *viewer) {
    return viewer->model->catalog.profiles.count == 1;
}

static const char *meaning_of(const struct model *model, const struct profile *profile) {
    if (profile->measures[0].track >= TRACK_FIRST_CUSTOM)
        return "a profile of the program's own";
    const char *name = model_text(model, profile->name), *dot = strrchr(name, '.');
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (strcmp(dot ? dot + 1 : name, meanings[i][0]) == 0)
            return meanings[i][1];
    return model_text(model, profile->measures[profile->default_measure].name);
}

static const char *note_on(const struct viewer *viewer, const struct profile *profile) {
    struct dataset dataset = viewer_query(viewer, profile).dataset;
    struct omission omission = coverage_of_dataset(&dataset, viewer_filter(viewer).pid);
    return omission.is_partial                    ? "incomplete"
           : omission.cause < COUNT_OF(omissions) ? omissions[omission.cause]
                                                  : "not measured";
}

static void add_row(const struct viewer *viewer, struct grid *grid, size_t position, bool is_chosen,
                    const char *const texts[COLUMN_COUNT]) {
    if (!viewer_shows_row(viewer, texts[TYPE]))
        return;
    union cell *cells = grid_add(grid, position,
                                 is_chosen      ? STYLE_ACCENT
                                 : *texts[NOTE] ? STYLE_FAINT
                                                : STYLE_PLAIN);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        cells[i].text = texts[i];
    if (is_chosen && !grid->is_pinned) {
        grid->is_pinned = true;
        grid->pinned_key = position;
    }
}

static void refresh(struct viewer *viewer, void *state) {
    const struct model *model = viewer->model;
    const struct profile *all = model->catalog.profiles.items;
    for (size_t i = 0; lists_measures(viewer) && i < all->measure_count; i++)
        add_row(viewer, state, i, i == viewer->measure,
                (const char *[]){model_text(model, all->measures[i].name),
                                 model_text(model, all->measures[i].unit), ""});
    for (size_t i = 0; !lists_measures(viewer) && i < model->catalog.profiles.count; i++)
        add_row(viewer, state, i, &all[i] == viewer->profile,
                (const char *[]){model_text(model, all[i].name), meaning_of(model, &all[i]),
                                 note_on(viewer, &all[i])});
}

static void enter(struct viewer *viewer, void *state) {
    struct grid *grid = state;
    if (!grid_selected(grid))
        return;
    size_t position = grid_selected_key(grid);
    grid->is_pinned = false;
    viewer_set_pattern(viewer, viewer_search(viewer), NULL, NULL);
    while (viewer->view == VIEW_TYPES && viewer_has(viewer, CHOICE_JUMP))
        choices_undo(viewer);
    if (lists_measures(viewer))
        viewer->measure = position;
    else
        viewer_choose_profile(viewer, &viewer->model->catalog.profiles.items[position]);
    /* The view that the list was opened from may show no profile, or always the same. */
    const struct view *view = viewer_view(viewer);
    if (view->fixed_type || !(view->searches_functions || view->function))
        viewer_show(viewer, VIEW_FLAME);
}

/* It opens on the type that is shown, wherever the cursor was left. */
static bool act(struct viewer *viewer, void *state, enum action action) {
    struct grid *grid = state;
    if (grid_act(grid, action))
        return true;
    grid->is_pinned = false;
    return false;
}

const struct view types_view = {
    .title = "Types",
    .enter_hint = "choose",
    .hints = {ACTION_ENTER, ACTION_SEARCH, ACTION_BACK},
    .filter_prompt = "Filter: ",
    VIEW_STATE(struct grid, columns, COLUMN_COUNT, GRID_AS_ADDED),
    .has_table = true,
    .refresh = refresh,
    .enter = enter,
    .act = act,
};
