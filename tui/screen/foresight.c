#include "tui/screen/foresight.h"

#include "core/analysis/dataset.h"
#include "core/base/clock.h"
#include "tui/screen/viewer.h"

/* A sum can be carried forward only while the slice that it ends with has not been merged. */
enum { ROUND_SECONDS = 8, MOMENT_MS = 20 };

static const struct {
    const char *type, *measure;
} questions[] = {{"cpu"}, {"wall"}, {"heap", "inuse_space"}, {"heap", "inuse_objects"}};

bool foresight_work(struct viewer *viewer) {
    struct foresight *foresight = &viewer->foresight;
    int64_t began = clock_now();
    if (viewer->model->history.bytes < FORESIGHT_LEAST_BYTES || began < foresight->due ||
        !model_has_timeline(viewer->model))
        return false;
    if (viewer->is_stale)
        return !foresight->due;
    while (foresight->next < COUNT_OF(questions)) {
        if (clock_now() - began > MOMENT_MS * MILLISECOND)
            return true;
        size_t i = foresight->next++;
        struct query query = {.hides_inlined = steps_has(viewer, STEP_NO_INLINED)};
        if (!dataset_choose(&query.dataset, viewer->model, questions[i].type, questions[i].measure,
                            &(struct error){0}))
            continue;
        query.dataset.range = timeline_total(&viewer->timeline);
        selection_update(&viewer->selection, &query);
    }
    *foresight = (struct foresight){.due = began + ROUND_SECONDS * SECOND};
    return false;
}
