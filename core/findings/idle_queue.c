#include "core/findings/idle_queue.h"

#include "core/findings/chain.h"

/* The load of a pool's one worker that waits for work. A contended pool may be that idle by chance,
 * so where the two waits are only in neighbouring functions, it must be nearer to one. */
static const double LEADER_LOAD = 0.5, STEADY_LEADER_LOAD = 0.9, ONE_THREAD = 1.03;
/* Naming a stack takes time, and even a large pool's leaders each have this much. */
static const double SMALLEST_PART = 0.002;
/* Waiters that work this much may be keeping each other out. */
static const double BUSY_HOLDER_LOAD = 0.4;

/* Whether a wait is under a function that, by its name, takes work from a queue. */
static bool is_in_fetcher(const struct scene *scene, struct place place, name_id function) {
    const char *name = model_text(scene->model, function);
    return name_has_word(name, " get recv receive accept pop take next dequeue ") &&
           place_move(scene->model, place, name).line.function == function;
}

bool idle_queue_explains(const struct scene *scene, const struct loss *loss) {
    const struct scene_thread *waiter = &scene->threads.items[loss->largest.thread];
    double in_function = 0, nearby = 0;
    array_each (wait, &scene->waits) {
        if (wait->awaited != AWAITED_WORK || wait->state == STATE_COND_WAIT ||
            wait->time < SMALLEST_PART * scene->length || wait_is_on(scene, wait, "clients of ") ||
            scene->threads.items[wait->thread].row.task.process != waiter->row.task.process)
            continue;
        struct place place = place_of_stack(scene->model, wait->stack);
        name_id ours = loss->place.line.function, theirs = place.line.function;
        name_id caller = loss->place.caller;
        if ((ours && theirs == ours) || is_in_fetcher(scene, place, caller))
            in_function += wait->time;
        else if ((ours && place.caller == ours) ||
                 (caller && (theirs == caller || place.caller == caller)))
            nearby += wait->time;
    }
    double length = scene->length, at_work = loss->life - loss->time - nearby;
    if ((in_function < LEADER_LOAD * length || in_function > ONE_THREAD * length) &&
        (nearby < STEADY_LEADER_LOAD * length || nearby > ONE_THREAD * length ||
         at_work >= BUSY_HOLDER_LOAD * length))
        return false;
    struct chain chain = chain_follow(scene, loss->largest);
    bool is_holder_seen = loss->largest.state == STATE_LOCK && !chain.is_inferred &&
                          (chain.has_end || chain.count > 1);
    return !is_holder_seen || (chain.count == 1 && chain.end.awaited == AWAITED_WORK);
}
