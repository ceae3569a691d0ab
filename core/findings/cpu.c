/* Threads that have no time to spare. That is a problem for those that take work as it comes. */
#include "core/findings/rules.h"

#include "core/base/clock.h"

/* Queues grow steeply from here on. Time that it waits for a CPU is not spare either. */
static const double SATURATED_SHARE = 0.85;
/* With fewer cores than this, the threads lack a CPU more than they use one: see starved.c. */
static const double LEAST_CORES = 0.55;
/* Any program that uses this much has a hot path, which its owner may want to know. */
static const double NOTABLE_CORES = 0.2;

enum group { SERVING, SATURATED, OTHER, GROUP_COUNT };

static enum group group_of(const struct scene *scene, const struct scene_thread *thread) {
    /* A short-lived thread is busy all its life, which proves nothing. */
    if (thread->cpu + thread->ready < SATURATED_SHARE * thread->life ||
        thread->life < scene->length / 2)
        return OTHER;
    return thread_serves(thread) ? SERVING : SATURATED;
}

static void report(const struct scene *scene, enum group group, bool *is_chosen,
                   finding_list *found) {
    const struct scene_thread *busiest = NULL;
    double cpu = 0;
    size_t count = 0;
    array_each (thread, &scene->threads) {
        bool is_member = scene_is_about(scene, thread) && group_of(scene, thread) == group;
        is_chosen[scene_position(scene, thread)] = is_member;
        if (!is_member)
            continue;
        count++;
        cpu += thread->cpu;
        busiest = !busiest || thread->cpu > busiest->cpu ? thread : busiest;
    }
    double cores = cpu / scene->length;
    bool is_problem = group == SERVING && cores >= LEAST_CORES;
    if (!busiest || cores < NOTABLE_CORES || !(is_problem || scene->wants_notes))
        return;
    struct finding finding = {
        FINDING_CPU,
        is_problem,
        .weight = cores,
        .subject = group == OTHER ? 0 : busiest->row.task.thread,
        .range = scene->range,
        .place = scene_cpu_place(scene, is_chosen),
        .evidence = {"cpu", .pid = count == 1 ? busiest->row.task.pid : scene->pid,
                     .range = scene->range},
    };
    if (group == OTHER)
        finding_say(&finding, "Threads with time to spare use");
    else
        finding_say(&finding, "%s %s saturated, at", scene_name_threads(scene, busiest, count).text,
                    count > 1 ? "are" : "is");
    finding_say(&finding, " %.0f%% of a core", 100 * cores);
    if (finding.place.line.function)
        finding_say(&finding, ", %.0f%% of it%s", 100 * finding.place.share,
                    place_clause(scene->model, "in", finding.place).text);
    finding_say(&finding, group == SERVING     ? ". New work has to wait."
                          : group == SATURATED ? ". Nothing was seen waiting for that."
                                               : ".");
    finding_add_figure(&finding, "threads", (double)count);
    finding_add_figure(&finding, "cores", cores);
    finding_add_figure(&finding, "function_share", finding.place.share);
    array_push(found, finding);
}

void rule_cpu(const struct scene *scene, finding_list *found) {
    bool *is_chosen = memory_zeroed(scene->threads.count, sizeof *is_chosen);
    for (enum group group = 0; group < GROUP_COUNT; group++)
        report(scene, group, is_chosen, found);
    free(is_chosen);
}
