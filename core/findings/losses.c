#include "core/findings/losses.h"

#include "core/base/clock.h"
#include "core/findings/causes.h"

static void add_thread(struct loss *loss, const struct scene_thread *thread) {
    loss->threads++;
    loss->life += thread->life;
    loss->cpu += thread->cpu;
    loss->ready += thread->ready;
    loss->held_up += thread->held_up;
    loss->wakes += (double)MAX(thread->row.switches, 0);
    loss->turns += thread->turns;
}

/* Each process has its own lock of a name, but they may all have one peer. A condition variable has
 * no name, so the place of the wait stands for it. */
static uint64_t key_of(const struct scene *scene, const struct activity *wait) {
    int32_t pid = scene->threads.items[wait->thread].row.task.pid;
    if (wait->state == STATE_COND_WAIT)
        return map_pair(UINT32_MAX, wait->stack);
    return map_pair(wait->on, wait->state == STATE_LOCK ? (uint32_t)pid
                              : wait->on                ? 0
                                                        : wait->state);
}

static struct place place_of_loss(const struct scene *scene, struct loss *loss) {
    struct place place = place_take(&loss->stacks, scene->model);
    if (!wait_is_on(scene, &loss->largest, ON_OWN_LOCK))
        return place;
    return place_move(scene->model, place,
                      model_text(scene->model, loss->largest.on) + strlen(ON_OWN_LOCK));
}

void losses_list(const struct scene *scene,
                 bool (*is_chosen)(const struct scene *, const struct activity *),
                 double least_load, loss_list *losses) {
    struct map positions = {0}, counted = {0};
    array_each (wait, &scene->waits) {
        const struct scene_thread *thread = &scene->threads.items[wait->thread];
        if (!scene_is_about(scene, thread) || !is_chosen(scene, wait))
            continue;
        struct loss *loss = map_item(&positions, losses, key_of(scene, wait), (struct loss){*wait});
        loss->time += wait->time;
        loss->overdue += wait->overdue;
        for (size_t i = 0; i < TRAFFIC_COUNT; i++)
            loss->by_traffic[i] += wait->by_traffic[i];
        stack_sums_add(&loss->stacks, wait->stack, wait->time);
        if (wait->time > loss->largest.time)
            loss->largest = *wait;
        loss->serving += thread_serves(thread) ? wait->time : 0;
        uint64_t pair = map_pair((uint32_t)(loss - losses->items), (uint32_t)wait->thread);
        if (!map_get(&counted, pair))
            add_thread(loss, thread);
        map_set(&counted, pair, 1);
    }
    map_free(&positions);
    map_free(&counted);
    array_each (loss, losses)
        if (loss->time >= least_load * scene->length)
            loss->place = place_of_loss(scene, loss);
        else
            stack_sums_free(&loss->stacks);
    array_keep(loss, losses, loss->time >= least_load * scene->length);
}

double loss_traffic_share(const struct loss *loss, enum traffic traffic) {
    return loss->by_traffic[traffic] / MAX(loss->time - loss->by_traffic[TRAFFIC_UNKNOWN], 1);
}

struct finding loss_tell(const struct scene *scene, const struct loss *loss, bool names_caller) {
    const struct activity *wait = &loss->largest;
    struct finding finding = {
        FINDING_WAIT,
        .weight = loss->time / scene->length,
        .subject = wait->on,
        .range = scene->range,
        .place = loss->place,
        .target = wait->on,
        .evidence = evidence_of_target(scene, wait->on),
    };
    struct place place = loss->place;
    place.caller = names_caller ? place.caller : NAME_NONE;
    finding_say(&finding, "%s wait%s %.0f%% of the time %s%s.",
                scene_name_threads(scene, &scene->threads.items[wait->thread], loss->threads).text,
                loss->threads > 1 ? "" : "s", 100 * loss->time / loss->life,
                wait_describe(scene, wait).text, place_clause(scene->model, "in", place).text);
    finding_add_figure(&finding, "threads", (double)loss->threads);
    finding_add_figure(&finding, "share", loss->time / loss->life);
    finding_add_figure(&finding, "lost_ms", loss->time / MILLISECOND);
    return finding;
}
