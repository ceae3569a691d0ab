/* Finds out what the watched processes' memory is, and which pages they share. A round surveys them
 * all, oldest first, a little at each tick. Between rounds its findings are carried forward. */
#pragma once

#include "core/collect/memory/scan.h"

struct survey {
    bool is_in_round, has_had_round;
    bool has_lost_process; /* Since the last round began. */
    int64_t began_at;
    int64_t spent, paid_at; /* The CPU time not yet made up for by waiting. */
    uint64_t stride;
    struct page_set set;
    struct map devices;
    struct scan scan;
};

/* Goes on with the round, and adds every process's readings. With `is_final`, those that have just
 * ended keep their last ones. Returns the CPU time that the round took. */
int64_t survey_tick(struct session *session, bool is_final);
/* Before a process's image goes. */
void survey_forget(struct process *process);
void survey_free(struct survey *survey);
