/* The keys that narrow to the slow turns, as --slower-than does, and compare them with the rest. */
#include "core/analysis/slow_turns.h"
#include "tui/screen/controls/handlers.h"

static bool accept_threshold(struct viewer *viewer, const char *text, struct error *error) {
    struct slower_than threshold = {0};
    if (*text && !slower_than_parse(&threshold, text, error))
        return false;
    viewer_set_slower_than(viewer, threshold);
    return true;
}

/* Says why not, where the model has no turns. */
static bool check_source(struct viewer *viewer) {
    struct error error;
    if (slower_than_check_source(viewer->model, &error))
        return true;
    viewer_say(viewer, STYLE_WARNING, "No turns: %s.", error.message);
    return false;
}

void slow_turns_prompt(struct viewer *viewer, enum action action) {
    static const struct prompt_kind kind = {
        .note = "Keeps what is inside turns or spans this slow. Empty takes it off.",
        .accept = accept_threshold,
    };
    if (check_source(viewer))
        prompt_open(&viewer->prompt, &kind, "Slower than (ms): ", "");
}

/* 0 where no turn stands out. */
static int64_t choose_threshold(const struct viewer *viewer) {
    struct slow_turns turns = {0};
    slow_turns_update(&turns, &(struct turn_query){viewer->model, timeline_range(&viewer->timeline),
                                                   viewer_filter(viewer), .limit = 1});
    int64_t threshold = turn_histogram_slow_threshold(&turns.histogram);
    slow_turns_free(&turns);
    return threshold;
}

void slow_turns_compare(struct viewer *viewer, enum action action) {
    if (!check_source(viewer))
        return;
    bool has_threshold = viewer->tags.slower_than.is_set;
    int64_t threshold = has_threshold ? 0 : choose_threshold(viewer);
    if (!has_threshold && !threshold) {
        viewer_say(viewer, STYLE_PLAIN,
                   "No turn stands out in this range. a shows all time, and M sets a threshold.");
        return;
    }
    viewer_jump(viewer, VIEW_FLAME);
    viewer_choose_type(viewer, "wall");
    viewer_drop_zoom(viewer);
    if (!has_threshold) {
        viewer_set_slower_than(viewer, (struct slower_than){.is_set = true, .asked_ns = threshold});
        array_last(&viewer->choices).came_with_jump = true;
    }
    if (!viewer_has(viewer, CHOICE_ORDINARY))
        array_push(&viewer->choices, (struct choice){CHOICE_ORDINARY, .came_with_jump = true});
    viewer_say(viewer, STYLE_PLAIN,
               "+ marks what takes a larger share of the slow turns. M sets the threshold.");
}
