/* What takes more time than it did: a function on the CPU, or a target that is waited for. */
#include "core/findings/chain.h"
#include "core/findings/rules.h"

#include "core/base/numbers.h"
#include "core/base/text.h"

/* In threads. Ten seconds at 99 Hz put the noise at a quarter of this. */
static const double LEAST_GROWTH = 0.12;
/* Two runs of one program differ by less, even on a machine that others use. */
static const double LEAST_FACTOR = 2;

/* By name, since the two scenes may be of two models. */
struct cost {
    double before, after;
    struct activity wait; /* Of the later scene; without a target for the CPU. */
    struct place place;
};

struct costs {
    ARRAY(struct cost) all;
    struct map positions;
};

static struct cost *cost_of(struct costs *costs, const char *name, bool is_target) {
    return map_item(&costs->positions, &costs->all, map_hash(name, strlen(name)) + is_target,
                    (struct cost){0});
}

static void add_scene(struct costs *costs, const struct scene *scene, bool is_after) {
    const struct model *model = scene->model;
    struct stack_sums sums = {0};
    stack_sums_add_track(&sums, model, TRACK_CPU, scene->range, scene->pid, 0);
    stack_sums_rank(&sums);
    array_each (sum, &sums.all) {
        struct place place = place_of_stack(model, sum->stack);
        struct cost *cost = cost_of(costs, model_text(model, place.line.function), false);
        *(is_after ? &cost->after : &cost->before) += sum->value / scene->length;
        if (is_after && !cost->place.stack)
            cost->place = place;
    }
    stack_sums_free(&sums);
    array_each (wait, &scene->waits) {
        if (wait->awaited != AWAITED_ANSWER || !wait->on || wait->state == STATE_JOIN ||
            wait->state == STATE_CHILD_WAIT || wait->time < scene->length / 1000 ||
            !scene_is_about(scene, &scene->threads.items[wait->thread]))
            continue;
        /* A port may differ from run to run, so a wait goes by its function. */
        struct place place = place_of_stack(model, wait->stack);
        struct cost *cost = cost_of(costs, model_text(model, place.line.function), true);
        *(is_after ? &cost->after : &cost->before) += wait->time / scene->length;
        if (is_after && wait->time > cost->wait.time) {
            cost->wait = *wait;
            cost->place = place;
        }
    }
}

static struct finding *find_same_cause(finding_list *found, const struct cost *cost) {
    array_each (finding, found)
        if (cost->wait.on ? finding->target == cost->wait.on
                          : finding->kind == FINDING_CPU &&
                                finding->place.line.function == cost->place.line.function)
            return finding;
    return NULL;
}

static void report(const struct scene *scene, const struct cost *cost, const char *when,
                   bool is_problem, finding_list *found) {
    const struct model *model = scene->model;
    name_id on = cost->wait.on;
    struct finding *finding = find_same_cause(found, cost);
    if (finding && (finding->tells_change || finding->kind == FINDING_DEADLOCK))
        return;
    if (finding) {
        finding_say(finding, " That is up from %.0f%% to %.0f%% of a %s %s.", 100 * cost->before,
                    100 * cost->after, on ? "thread" : "core", when);
        finding->is_problem |= is_problem;
    } else {
        array_push(found, (struct finding){
                              !on                                    ? FINDING_CPU
                              : wait_is_for_lock(scene, &cost->wait) ? FINDING_LOCK
                                                                     : FINDING_WAIT,
                              is_problem,
                              .is_open = true,
                              .weight = cost->after - cost->before,
                              .subject = on ?: cost->place.line.function,
                              .range = scene->range,
                              .place = cost->place,
                              .target = on,
                              .evidence = {on ? "offcpu" : "cpu", NULL,
                                           on && waits_are_tagged(model) ? TAG_ON : NULL,
                                           model_text(model, on), scene->pid, scene->range},
                          });
        finding = &array_last(found);
        finding_say(finding, "%s%s%s went up from %.0f%% to %.0f%% of a %s %s.",
                    on ? "Waiting " : "CPU time", on ? wait_describe(scene, &cost->wait).text : "",
                    place_clause(model, "in", cost->place).text, 100 * cost->before,
                    100 * cost->after, on ? "thread" : "core", when);
    }
    finding->tells_change = true;
    finding_add_figure(finding, "before", cost->before);
    finding_add_figure(finding, "after", cost->after);
}

/* Within one run, more load is the usual cause, so only a change from a baseline is a problem. */
void rule_change(const struct scene *before, const struct scene *after, const char *when,
                 enum scale_choice scale, finding_list *found) {
    struct costs costs = {0};
    add_scene(&costs, before, false);
    add_scene(&costs, after, true);
    double cpu_before = 0, cpu_after = 0;
    array_each (cost, &costs.all)
        if (!cost->wait.on) {
            cpu_before += cost->before;
            cpu_after += cost->after;
        }
    /* Costs are rates, and so already scaled by duration. */
    double factor = scale == SCALE_NONE                      ? before->length / after->length
                    : scale == SCALE_TOTAL && cpu_before > 0 ? cpu_after / cpu_before
                                                             : 1;
    array_each (cost, &costs.all) {
        cost->before *= factor;
        if (!cost->place.line.function || cost->after - cost->before < LEAST_GROWTH ||
            cost->after < LEAST_FACTOR * cost->before)
            continue;
        /* A busy program that merely got more of a core has the same shares as before. */
        double ready = (double)before->readings.values[SERIES_STALLED_CPU] / before->length;
        if (!cost->wait.on && scale != SCALE_NONE && ready > cpu_before &&
            cost->after * cpu_before * factor < LEAST_FACTOR * cost->before * cpu_after)
            continue;
        report(after, cost, when, before->model != after->model, found);
    }
    array_free(&costs.all);
    map_free(&costs.positions);
}
