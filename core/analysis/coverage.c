#include "core/analysis/coverage.h"

#include <stdio.h>

static const char *const probes_of_tracks[] = {
    [TRACK_CPU] = "cpu",     [TRACK_OFFCPU] = "offcpu", [TRACK_ALLOCS] = "heap",
    [TRACK_BLOCK] = "locks", [TRACK_MUTEX] = "locks",   [TRACK_THREADCREATE] = "threads",
    [TRACK_LOCKS] = "locks",
};

static const char *probe_of(track_id track) {
    if (track == TRACK_FAULTS || track == TRACK_FAULTS_HELD)
        return "faults";
    if (track < COUNT_OF(probes_of_tracks))
        return probes_of_tracks[track];
    return track == TRACK_HEAP ? "heap" : track == TRACK_MMAP ? "mmap" : NULL;
}

static bool list_holds(const char *list, const char *word) {
    for (; *list; list += strcspn(list, ","), list += *list == ',')
        if (strcspn(list, ",") == strlen(word) && strncmp(list, word, strlen(word)) == 0)
            return true;
    return false;
}

void coverage_list_probes(const struct model *model, char *list, size_t size) {
    const char *first = model_text(model, model->sampling.probes),
               *later = model_text(model, model->sampling.later_probes);
    if (!*later || strcmp(later, "none") == 0)
        snprintf(list, size, "%s", first);
    else if (strcmp(first, "none") == 0)
        snprintf(list, size, "%s", later);
    else
        snprintf(list, size, "%s,%s", first, later);
}

static bool is_turned_off(const struct model *model, const char *probe) {
    char list[256];
    coverage_list_probes(model, list, sizeof list);
    return *list && ((!list_holds(list, probe) && !list_holds(list, "all")) ||
                     (strcmp(probe, "heap") == 0 && model->sampling.heap_rate == 0));
}

/* Goes by the last slice, whose readings are in order of process. */
static struct omission survey_processes(const struct model *model, int32_t pid, bool is_heap) {
    struct omission omission = {0};
    struct batch batch = {0};
    size_t living = 0, omitted = 0;
    int32_t last_omitted = 0;
    if (model->history.slices.count)
        slice_unpack(array_last(&model->history.slices), SLICE_READINGS, &batch);
    array_each (reading, &batch.readings) {
        if (pid && reading->pid != pid)
            continue;
        living += reading->series == SERIES_THREADS;
        bool is_unprobed = reading->series == SERIES_UNPROBED;
        if (reading->pid != last_omitted &&
            (is_unprobed || (is_heap && reading->series == SERIES_OWN_ALLOCATOR))) {
            omission.cause = is_unprobed ? OMISSION_UNPROBED : OMISSION_OWN_ALLOCATOR;
            last_omitted = reading->pid;
            omitted++;
        }
    }
    batch_free(&batch);
    omission.is_partial = omitted && omitted < living;
    return omission;
}

/* Version 0.1.0 has no series for it, only these words, which do not say whether others are seen.
 */
static bool was_told_of_own_allocator(const struct model *model) {
    if (model->catalog.series[SERIES_OWN_ALLOCATOR].name)
        return false;
    array_each (notice, &model->notices)
        if (strstr(model_text(model, *notice), "its malloc comes before proftop's"))
            return true;
    return false;
}

static struct omission coverage_of_faults(const struct model *model, int32_t pid) {
    if (is_turned_off(model, "faults"))
        return (struct omission){OMISSION_TURNED_OFF, .probe = "faults"};
    struct omission omission = {0};
    struct batch batch = {0};
    if (model->history.slices.count)
        slice_unpack(array_last(&model->history.slices), SLICE_READINGS, &batch);
    array_each (reading, &batch.readings)
        if (reading->series == SERIES_FAULTS_REFUSED && (!pid || reading->pid == pid))
            omission = (struct omission){OMISSION_PERF_REFUSED, .is_partial = true};
    batch_free(&batch);
    return omission;
}

struct omission coverage_of_probe(const struct model *model, int32_t pid, const char *probe) {
    if (!model_has_host(model))
        return (struct omission){0};
    if (probe && strcmp(probe, "faults") == 0)
        return coverage_of_faults(model, pid);
    /* The kernel counts time for any process, so at worst it has no stack. */
    bool is_time = probe && (strcmp(probe, "cpu") == 0 || strcmp(probe, "offcpu") == 0);
    bool is_heap = probe && strcmp(probe, "heap") == 0;
    if (!is_time && !model->host.has_probes)
        return (struct omission){OMISSION_ATTACHED};
    if (probe && is_turned_off(model, probe))
        return (struct omission){OMISSION_TURNED_OFF, .probe = probe};
    if (is_heap && was_told_of_own_allocator(model))
        return (struct omission){OMISSION_OWN_ALLOCATOR, .is_partial = true};
    return is_time ? (struct omission){0} : survey_processes(model, pid, is_heap);
}

struct omission coverage_of_dataset(const struct dataset *dataset, int32_t pid) {
    const struct measure *measure = dataset_measure(dataset);
    if (measure->track == TRACK_THREADS)
        return (struct omission){0};
    if (measure->track == TRACK_FDS) {
        struct omission stacks = coverage_of_probe(dataset->model, pid, "fds");
        stacks.is_partial = stacks.is_only_stacks = stacks.cause;
        return stacks;
    }
    struct omission first = coverage_of_probe(dataset->model, pid, probe_of(measure->track));
    if (!measure->extra_track)
        return first;
    struct omission second = coverage_of_probe(dataset->model, pid, probe_of(measure->extra_track));
    struct omission either = first.cause ? first : second;
    either.is_partial = either.cause && !(omission_is_total(first) && omission_is_total(second));
    return either;
}

struct error coverage_explain(struct omission omission) {
    const char *who = omission.is_partial ? "a process" : "the program";
    struct error text;
    if (omission.is_only_stacks && omission.cause == OMISSION_ATTACHED)
        error_set(&text, "the opening stacks need probes inside the program: start it with proftop "
                         "-- COMMAND, or preload libproftop.so");
    else if (omission.is_only_stacks && omission.cause == OMISSION_TURNED_OFF)
        error_set(&text,
                  "the opening stacks need the fds probe, which is turned off; see --probes");
    else if (omission.cause == OMISSION_ATTACHED)
        error_set(&text,
                  "it needs probes inside the program, and this one is watched from outside; "
                  "start it with proftop -- COMMAND, or preload libproftop.so");
    else if (omission.cause == OMISSION_TURNED_OFF)
        error_set(&text, "the %s probe is turned off; see --probes%s", omission.probe,
                  strcmp(omission.probe, "heap") == 0 ? " and --heap-rate" : "");
    else if (omission.cause == OMISSION_PERF_REFUSED)
        error_set(&text, "perf events were refused, so what /proc counts is under [no stack]; they "
                         "need kernel.perf_event_paranoid at 2 or less, a process of your own, and "
                         "room under ulimit -l and -n");
    else if (omission.cause == OMISSION_UNPROBED)
        error_set(&text,
                  "%s runs without the probes: it is static or setuid, dropped LD_PRELOAD, or has "
                  "a seccomp filter or limits that forbid them",
                  who);
    else
        error_set(&text,
                  "%s has its own allocator, whose malloc comes before proftop's; link it as a "
                  "shared library, and preload libproftop.so ahead of it",
                  who);
    return text;
}
