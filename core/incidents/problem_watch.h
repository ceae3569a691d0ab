/* Runs the rules now and then, within a budget of CPU time, and tells when a problem is new. All
 * times but costs are the model's. */
#pragma once

#include "core/findings/findings.h"
#include "core/incidents/incident.h"

enum look {
    LOOK_NONE,
    LOOK_RECENT, /* Time since the last look, and growth in the last minute. */
    LOOK_LONG,   /* Growth in all of history, which finds the slow leaks. */
};

struct known_problem {
    struct finding finding;
    int64_t seen_at;
    int64_t retry_at; /* 0 while it has a file, or is about to. */
    unsigned misses;
};

struct problem_watch {
    int64_t looked_to, next_to; /* Where the last recent look ended, and the next one will. */
    int64_t next_long;
    bool lags; /* It looks only at slices that are old enough to have been merged. */
    ARRAY(struct known_problem) known;
};

void problem_watch_init(struct problem_watch *watch);
void problem_watch_free(struct problem_watch *watch);
enum look problem_watch_due(const struct problem_watch *watch, const struct model *model);
/* Adds at most one incident: problems that become clear together share it. */
void problem_watch_look(struct problem_watch *watch, enum look look, const struct model *model,
                        incident_list *begun);
/* Sets the time of the next such look, from the CPU time that the last one took. */
void problem_watch_pace(struct problem_watch *watch, enum look look, const struct model *model,
                        int64_t cost_ns);
/* The problem got no file. If it lasts, it gets another chance, each time later. */
void problem_watch_miss(struct problem_watch *watch, const struct finding *problem, int64_t now);
