/* Threads that are ready and get no core, for want of cores or of the cgroup's quota. */
#include "core/findings/rules.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"

/* Loads are in threads, as in waits.c. One rival for the core of one busy thread makes 0.5. */
static const double NOTABLE_LOAD = 0.25, PROBLEM_LOAD = 0.4;
/* A batch job that shares its core with one rival keeps nobody waiting. With two, it counts. */
static const double BATCH_DISCOUNT = 2.0 / 3;
/* Of the time that they want a CPU. Below it they run at nearly their full speed. */
static const double PROBLEM_SHARE = 0.4;
/* Each throttled period stops every thread for tens of milliseconds, so one in twenty shows in the
 * slowest requests. A few may come from the program's start alone. */
static const double THROTTLED_SHARE = 0.05;
enum { LEAST_THROTTLED_PERIODS = 5 };
/* The cgroup may hold other programs, so ours must have lost time too. */
static const double THROTTLED_LOAD = 0.02;

static bool is_throttled(const struct scene *scene, double ready) {
    const int64_t *values = scene->readings.values;
    double periods = (double)values[SERIES_CGROUP_THROTTLED_PERIODS];
    return periods >= LEAST_THROTTLED_PERIODS &&
           periods >= THROTTLED_SHARE * (double)values[SERIES_CGROUP_PERIODS] &&
           ready >= THROTTLED_LOAD * scene->length &&
           /* Else the quota explains little of the wait. */
           (double)values[SERIES_CGROUP_THROTTLED] >= ready / 20;
}

static void tell_quota(const struct scene *scene, struct finding *finding) {
    const int64_t *values = scene->readings.values;
    double quota = (double)values[SERIES_CGROUP_CPU_QUOTA] / SECOND;
    double share = percent(values[SERIES_CGROUP_THROTTLED_PERIODS], values[SERIES_CGROUP_PERIODS]);
    finding->kind = FINDING_THROTTLED;
    finding->is_problem = true;
    /* It is the cause of whatever else is slow. */
    finding->weight = WEIGHT_PILING_UP + (double)values[SERIES_STALLED_CPU] / scene->length;
    finding_say(finding, "The cgroup's CPU quota%s ran out in %.0f%% of its periods. ",
                quota > 0 ? phrase_of(" of %.3g cores", quota).text : "", share);
    finding_add_figure(finding, "quota_cores", quota);
    finding_add_figure(finding, "throttled_share", share / 100);
}

void rule_starved(const struct scene *scene, finding_list *found) {
    double cpu = 0, ready = 0, worst_ready = 0;
    array_each (thread, &scene->threads)
        if (scene_is_about(scene, thread)) {
            cpu += thread->cpu;
            ready += thread->ready;
            /* Many threads that each wake a little late add up to much, and lose little. */
            if (thread->ready >= PROBLEM_SHARE * thread->life)
                worst_ready += thread->ready * (thread_serves(thread) ? 1 : BATCH_DISCOUNT);
        }
    double load = ready / scene->length, share = ready / MAX(cpu + ready, 1);
    bool has_quota = is_throttled(scene, ready);
    bool is_problem = worst_ready >= PROBLEM_LOAD * scene->length && share >= PROBLEM_SHARE;
    bool is_notable = scene->wants_notes && load >= NOTABLE_LOAD && share >= PROBLEM_SHARE / 2;
    if (!has_quota && !is_problem && !is_notable)
        return;
    struct finding finding = {
        FINDING_STARVED,
        is_problem,
        .weight = WEIGHT_STARVED * share,
        .range = scene->range,
        .place = place_of_track(scene->model, TRACK_CPU, scene->range, scene->pid),
        .evidence = {"offcpu", NULL, waits_are_tagged(scene->model) ? TAG_STATE : NULL,
                     thread_state_name(STATE_RUNNABLE), scene->pid, scene->range},
    };
    if (has_quota)
        tell_quota(scene, &finding);
    finding_say(&finding,
                "Threads that are ready to run get no core %.0f%% of the time: they want %.2f "
                "cores and get %.2f%s.",
                100 * share, (cpu + ready) / scene->length, cpu / scene->length,
                place_clause(scene->model, "for", finding.place).text);
    finding_add_figure(&finding, "share", share);
    finding_add_figure(&finding, "cores", cpu / scene->length);
    finding_add_figure(&finding, "lost_ms", ready / MILLISECOND);
    array_push(found, finding);
}
