/* The waits of a scene, added up by target. */
#pragma once

#include "core/findings/scene.h"

struct loss {
    struct activity largest;
    struct place place;
    double time, overdue, by_traffic[TRAFFIC_COUNT];
    double serving; /* The part of the time that is of threads which serve. */
    /* The rest are sums over the threads that wait. */
    size_t threads;
    double life, cpu, ready, held_up, wakes, turns;
    struct stack_sums stacks;
};

typedef ARRAY(struct loss) loss_list;

/* Lists those of the chosen waits that have at least that load. */
void losses_list(const struct scene *scene,
                 bool (*is_chosen)(const struct scene *, const struct activity *),
                 double least_load, loss_list *losses);
/* The share of the time with that traffic, of the time whose traffic is known. */
double loss_traffic_share(const struct loss *loss, enum traffic traffic);
/* Begins a finding about it, up to the end of its first sentence. */
struct finding loss_tell(const struct scene *scene, const struct loss *loss, bool names_caller);

/* A lower bound, since the threads wake from other waits too. */
static inline double loss_mean_wait(const struct loss *loss) {
    return loss->time / MAX(loss->wakes, (double)loss->threads);
}
