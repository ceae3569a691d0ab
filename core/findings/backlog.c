/* A pipeline of threads whose queues are full, and the stage that sets its pace. */
#include "core/findings/chain.h"
#include "core/findings/rules.h"

#include "core/base/clock.h"

#include <math.h>

/* Room in a queue and work from it are awaited alike, so only the function's name tells which. */
static const char PUTS[] = " push put enqueue offer room space ";
/* These say it only of a queue itself: a "sender" may well be waiting for something to send. */
static const char GIVES[] = " send add write insert submit post produce publish ";
static const char QUEUES[] = " queue channel chan ring fifo buffer ";
static const char TAKES[] = " pop get take dequeue receive recv read next ";
/* A producer that is held back for half of its time could go twice as fast. */
static const double HELD_SHARE = 0.5;
/* A client that is kept waiting counts sooner. */
static const double CLIENT_HELD_SHARE = 0.3;
/* The slowest stage always has both work and room, so it hardly waits for either. */
static const double MOST_IDLE_SHARE = 0.15;

/* A stage of a pipeline does some work with each item, which a timer on a timed wait does not. */
static const double LEAST_STAGE_SHARE = 0.005;

static bool waits_on_queue(const struct scene *scene, const struct activity *wait) {
    const struct scene_thread *thread = &scene->threads.items[wait->thread];
    return wait_is_on_queue(wait) && scene_is_about(scene, thread) &&
           wait->time >=
               (wait_keeps_client(scene, wait) ? CLIENT_HELD_SHARE : HELD_SHARE) * scene->length &&
           thread_is_lively(thread);
}

static bool waits_for_room(const struct scene *scene, const struct activity *wait) {
    const struct model *model = scene->model;
    struct place place = place_of_stack(model, wait->stack);
    /* The wait itself may be in a helper that both ends share. */
    return !place_has_word(model, place, 2, TAKES) &&
           (place_has_word(model, place, 1, PUTS) ||
            (place_has_word(model, place, 2, QUEUES) &&
             (place_has_word(model, place, 2, GIVES) || place_has_word(model, place, 2, PUTS))));
}

static bool is_stage(const struct scene *scene, const struct activity *wait) {
    const struct scene_thread *thread = &scene->threads.items[wait->thread];
    return waits_on_queue(scene, wait) && thread->cpu >= LEAST_STAGE_SHARE * thread->life;
}

/* Whatever their names, two different stages that wake as often as each other move the same items.
 */
static bool has_stage_in_step(const struct scene *scene, const struct activity *wait) {
    const struct thread_row *row = &scene->threads.items[wait->thread].row;
    array_each (other, &scene->waits) {
        const struct thread_row *other_row = &scene->threads.items[other->thread].row;
        if (other_row != row && other_row->task.pid == row->task.pid &&
            other->stack != wait->stack && is_stage(scene, other) &&
            fabs((double)other_row->switches - (double)row->switches) < 0.3 * (double)row->switches)
            return true;
    }
    return false;
}

/* Of the stages that never idle, one at work before one that sleeps, and of those the liveliest. */
static const struct scene_thread *find_slowest(const struct scene *scene, int32_t pid) {
    const struct scene_thread *slowest = NULL;
    double most = 0;
    array_each (thread, &scene->threads) {
        if (thread->row.task.pid != pid || thread->idle > MOST_IDLE_SHARE * thread->life ||
            thread->row.state == STATE_JOIN)
            continue;
        double score = thread->cpu + thread->ready + thread->held_up +
                       (double)thread->row.switches * MILLISECOND;
        if (score > most) {
            most = score;
            slowest = thread;
        }
    }
    return slowest;
}

static void report(const struct scene *scene, const struct activity *wait,
                   const struct scene_thread *slowest, finding_list *found) {
    const struct model *model = scene->model;
    const struct scene_thread *producer = &scene->threads.items[wait->thread];
    struct activity usual = scene_usual_activity(scene, slowest);
    struct task task = slowest->row.task;
    bool computes = usual.awaited == AWAITED_CPU;
    struct stack_sums sums = {0};
    if (computes)
        stack_sums_add_track(&sums, model, TRACK_CPU, scene->range, task.pid, task.tid);
    else
        stack_sums_add(&sums, usual.stack, 1);
    struct finding finding = {
        computes                          ? FINDING_CPU
        : wait_is_for_lock(scene, &usual) ? FINDING_LOCK
                                          : FINDING_WAIT,
        .is_problem = true,
        .weight = 1 + wait->time / scene->length,
        .subject = usual.on ?: task.thread,
        .range = scene->range,
        .place = place_take(&sums, model),
        .target = usual.on,
        .evidence = {computes ? "cpu" : "offcpu", NULL, "thread", model_text(model, task.thread),
                     .range = scene->range},
    };
    finding_say(
        &finding,
        "Thread %s sets the pace: it %s%s. Thread %s waits %.0f%% of the time on a queue%s.",
        model_text(model, task.thread),
        computes ? "is busy on the CPU"
        : usual.awaited == AWAITED_TIME
            ? "sleeps"
            : phrase_of("waits %s", wait_describe(scene, &usual).text).text,
        place_clause(model, "in", finding.place).text, model_text(model, producer->row.task.thread),
        100 * wait->time / producer->life,
        place_clause(model, "in", place_of_stack(model, wait->stack)).text);
    finding_add_figure(&finding, "share", wait->time / producer->life);
    array_push(found, finding);
}

static bool holds_up(const struct scene *scene, const struct scene_thread *slowest,
                     const struct activity *wait) {
    bool computes = slowest->cpu >= HELD_SHARE * scene->length;
    bool syncs = scene_usual_activity(scene, slowest).state == STATE_DISK &&
                 slowest->held_up >= HELD_SHARE * scene->length;
    if ((computes || syncs) && wait_keeps_client(scene, wait) && !slowest->owns_client)
        return true;
    if (!waits_for_room(scene, wait))
        return computes && is_stage(scene, wait) && has_stage_in_step(scene, wait);
    /* A stage that sleeps or waits does so for each item, and so wakes as often as the producer. */
    return slowest->cpu + slowest->ready >= HELD_SHARE * scene->length ||
           slowest->row.switches >= scene->threads.items[wait->thread].row.switches / 3;
}

void rule_backlog(const struct scene *scene, finding_list *found) {
    int32_t pid = 0;
    const struct scene_thread *slowest = NULL;
    array_each (wait, &scene->waits) {
        if (!waits_on_queue(scene, wait))
            continue;
        if (pid != scene->threads.items[wait->thread].row.task.pid)
            slowest = find_slowest(scene, pid = scene->threads.items[wait->thread].row.task.pid);
        if (slowest && holds_up(scene, slowest, wait)) {
            report(scene, wait, slowest, found);
            slowest = NULL;
        }
    }
}
