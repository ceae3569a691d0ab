#include "tui/screen/drawing/empty_state.h"

#include "core/analysis/coverage.h"

const char *empty_state_missing_probe(const struct viewer *viewer, const char *probe) {
    static const char *const causes[] = {
        [OMISSION_ATTACHED] = ("This needs probes, and the process has none: start it with "
                               "'proftop -- COMMAND', or preload libproftop.so."),
        [OMISSION_TURNED_OFF] = "The probe for this is turned off: press S to see the settings.",
        [OMISSION_UNPROBED] = "This needs probes, and a process runs without them.",
        [OMISSION_OWN_ALLOCATOR] = "A process has its own allocator, which the probes do not see.",
        [OMISSION_PERF_REFUSED] = ("Perf events were refused, so growth has no stacks. The charts "
                                   "show what /proc has."),
    };
    return causes[coverage_of_probe(viewer->model, viewer_filter(viewer).pid, probe).cause];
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
    {TRACK_FAULTS, "faults", "No new page was touched in this range."},
    {TRACK_FAULTS_HELD, "faults", "Memory has not grown while proftop watched."},
    {TRACK_FDS, NULL, "No descriptor is open."},
    {TRACK_BLOCK, "locks", "No wait on a lock ended in this range."},
    {TRACK_MUTEX, "locks", "No lock was contended in this range."},
    {TRACK_THREADCREATE, "threads", "No thread was made in this range. Press a for all time."},
};

const char *empty_state_reason(const struct viewer *viewer, const char *probe,
                               const char *otherwise) {
    const char *missing = probe ? empty_state_missing_probe(viewer, probe) : NULL;
    if (!missing && viewer->tags.slower_than.is_set)
        return "No sample here is inside a turn that slow; only cpu, wall and offcpu know their "
               "turns. M changes the threshold.";
    return missing
               ?: viewer->tags.count ? "No sample here has these tags. Esc takes them off in turn."
                                     : otherwise;
}

static const char *why_nothing(const struct viewer *viewer) {
    const struct selection *selection = &viewer->selection;
    const struct measure *measure = dataset_measure(&selection->query.dataset);
    if (selection->paths.count || selection->unfiltered_total)
        return "Nothing passes the filters. Esc takes them off in turn.";
    if (selection->covered.from == selection->covered.to && viewer->source->state == SOURCE_LIVE)
        return "Waiting for samples...";
    for (size_t i = 0; i < COUNT_OF(tracks) && !measure->extra_track; i++)
        if (tracks[i].track == measure->track && model_has_host(viewer->model))
            return empty_state_reason(viewer, tracks[i].probe, tracks[i].nothing);
    return empty_state_reason(viewer, NULL, "There are no samples here.");
}

void empty_state_draw(const struct viewer *viewer, struct rect area) {
    pen_placeholder(area, why_nothing(viewer));
}
