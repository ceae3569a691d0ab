/* Why there is nothing to show: the part of viewer.h that is words. */
#include "tui/screen/viewer.h"

static bool list_holds(const char *list, const char *word) {
    for (; *list; list += strcspn(list, ","), list += *list == ',')
        if (strcspn(list, ",") == strlen(word) && strncmp(list, word, strlen(word)) == 0)
            return true;
    return false;
}

const char *viewer_missing_probe(const struct viewer *viewer, const char *probe) {
    const struct model *model = viewer->model;
    const char *list = model_text(model, model->sampling.probes);
    if (!model_has_timeline(model))
        return NULL;
    if (!model->host.has_probes)
        return strcmp(probe, "cpu") == 0 || strcmp(probe, "offcpu") == 0
                   ? NULL
                   : "This needs probes, and the process has none: start it with "
                     "'proftop -- COMMAND', or preload libproftop.so.";
    if ((*list && !list_holds(list, probe) && !list_holds(list, "all")) ||
        (strcmp(probe, "heap") == 0 && model->sampling.heap_rate == 0))
        return "The probe for this is turned off: press S to see the settings.";
    return NULL;
}

static const struct {
    track_id track;
    const char *probe, *nothing;
} tracks[] = {
    {TRACK_CPU, "cpu",
     "Nothing ran in this range. Press t for wall, which shows where threads wait."},
    {TRACK_OFFCPU, "offcpu", "No thread was seen waiting in this range."},
    {TRACK_ALLOCS, "heap", "No allocation was sampled in this range."},
    {TRACK_HEAP, "heap", "No sampled block is in use. A lower heap rate (S) sees smaller heaps."},
    {TRACK_MMAP, "mmap", "The program has mapped no memory of its own."},
    {TRACK_BLOCK, "locks", "No wait on a lock ended in this range."},
    {TRACK_MUTEX, "locks", "No lock was contended in this range."},
    {TRACK_THREADCREATE, "threads", "No thread was made in this range. Press a for all time."},
};

static const char *why_nothing(const struct viewer *viewer) {
    const struct selection *selection = &viewer->selection;
    const struct measure *measure = subject_measure(&selection->selector.subject);
    if (selection->paths.count || selection->unfiltered_total)
        return "Nothing passes the filters. Esc takes them off in turn.";
    if (selection->covered.from == selection->covered.to && viewer->source->state == SOURCE_LIVE)
        return "Waiting for samples...";
    for (size_t i = 0; i < COUNT_OF(tracks) && !measure->extra_track; i++)
        if (tracks[i].track == measure->track && model_has_timeline(viewer->model))
            return viewer_missing_probe(viewer, tracks[i].probe) ?: tracks[i].nothing;
    return "There are no samples here.";
}

void viewer_explain_nothing(const struct viewer *viewer, struct rect area) {
    pen_explain(area, why_nothing(viewer));
}
