/* Has the debug worker add files, lines, inlined functions and better names to frames. Nothing is
 * read until somebody is there to see it. */
#pragma once

#include "core/symbols/binaries.h"

#include <sys/types.h>

struct refiner {
    struct binaries *binaries;
    pid_t worker;
    int fd; /* To poll; -1 while there is no worker. */
    ARRAY(struct debug_question) asked;
    struct buffer answers;
    int64_t last_used, cpu_of_ended;
};

void refiner_init(struct refiner *refiner, struct binaries *binaries);
/* Takes in answers and, if `is_wanted`, asks more. Never blocks. */
void refiner_work(struct refiner *refiner, bool is_wanted);
bool refiner_is_idle(const struct refiner *refiner);
/* Works until all is answered, or until the deadline. */
void refiner_finish(struct refiner *refiner, int64_t deadline);
void refiner_stop(struct refiner *refiner);
/* The CPU time of all its workers so far. */
int64_t refiner_cpu_time(const struct refiner *refiner);
