/* Threads that have no time to spare. That is a problem for those that take work as it comes. */
#include "core/findings/rules.h"

#include "core/analysis/resolver.h"
#include "core/base/clock.h"

/* Queues grow steeply from here on. Time that it waits for a CPU is not spare either. */
static const double SATURATED_SHARE = 0.85;
/* One rival leaves a busy thread half a core. With less than this, it lacks a CPU more than it uses
 * one: see starved.c. */
static const double LEAST_CORES = 0.4;
/* Any program that uses this much has a hot path, which its owner may want to know. */
static const double NOTABLE_CORES = 0.2;
/* As for a lock whose waiters sleep: see waits.c. */
static const double SPUN_CORES = 0.4, SPUN_SHARE = 0.2;
/* It takes two threads to contend. A hot lock is taken in few places. */
static const double SPINNER_CORES = 0.05;
enum { SPINNING_STACKS = 16 };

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

/* The waiters for a spin lock look busy. The lock's own function is the leaf, or its caller is. */
static bool is_spinning(const struct model *model, stack_id stack, name_id *taker) {
    enum { DEPTH = 3 };
    stack_lines lines = {0};
    resolver_list_lines(model, stack, STACK_WHOLE, &lines);
    *taker = NAME_NONE;
    for (size_t at = lines.count; at-- > 1 && lines.count - at <= DEPTH;) {
        const char *name = model_text(model, lines.items[at]->function);
        if (name_has_word(name, " spinlock ") ||
            (name_has_word(name, " spin ") && name_has_word(name, " lock acquire ")))
            *taker = lines.items[at - 1]->function;
    }
    array_free(&lines);
    return *taker;
}

void rule_spinning(const struct scene *scene, finding_list *found) {
    double cpu = 0, wanted = 0, spun = 0;
    size_t busy = 0;
    array_each (thread, &scene->threads)
        if (scene_is_about(scene, thread)) {
            cpu += thread->cpu;
            wanted += thread->cpu + thread->ready;
            busy += thread->cpu >= SPINNER_CORES * scene->length;
        }
    if (busy < 2 || wanted < SPUN_CORES * scene->length)
        return;
    struct stack_sums sums = {0};
    struct place place = {0};
    stack_sums_add_track(&sums, scene->model, TRACK_CPU, scene->range, scene->pid, 0);
    stack_sums_rank(&sums);
    for (size_t i = 0; i < MIN(sums.all.count, SPINNING_STACKS); i++) {
        name_id taker;
        if (!is_spinning(scene->model, sums.all.items[i].stack, &taker))
            continue;
        if (!place.stack)
            place = place_move(scene->model, (struct place){sums.all.items[i].stack},
                               model_text(scene->model, taker));
        spun += sums.all.items[i].value;
    }
    stack_sums_free(&sums);
    if (spun / cpu * wanted < SPUN_CORES * scene->length || spun < SPUN_SHARE * cpu)
        return;
    struct finding finding = {
        FINDING_LOCK,
        .is_problem = true,
        /* It is why they are saturated. */
        .weight = (cpu + spun) / scene->length,
        .subject = place.line.function,
        .range = scene->range,
        .place = place,
        .evidence = {"cpu", .pid = scene->pid, .range = scene->range},
    };
    finding_say(
        &finding,
        "Threads burn %.0f%% of a core, %.0f%% of all that they use, waiting for a spin lock%s.",
        100 * spun / scene->length, 100 * MIN(spun / cpu, 1),
        place_clause(scene->model, "in", place).text);
    finding_add_figure(&finding, "cores", spun / scene->length);
    array_push(found, finding);
}

void rule_cpu(const struct scene *scene, finding_list *found) {
    bool *is_chosen = memory_zeroed(scene->threads.count, sizeof *is_chosen);
    for (enum group group = 0; group < GROUP_COUNT; group++)
        report(scene, group, is_chosen, found);
    free(is_chosen);
}
