/* Notices a thread whose work keeps time with the kernel's tick, at which the timer samples it. The
 * samples alone cannot show that: they look like those of a program that does only one thing.
 *
 * So a piece of the thread's stack is also read at random moments. Each word of it should then be
 * as often what it once was as it is in the samples. One that keeps differing between ticks but not
 * at them shows that the thread does something which samples miss. No live process is needed. */
#pragma once

#include "core/unwind/stack_memory.h"

enum { LOCKSTEP_WORDS = 256 };

struct lockstep {
    uint64_t start; /* Where `words` were on the stack; 0 before the first sample. */
    size_t count;
    uint64_t words[LOCKSTEP_WORDS];
    bool differed[LOCKSTEP_WORDS];    /* At the last reading between ticks. */
    bool was_refuted[LOCKSTEP_WORDS]; /* It has differed at a tick alone. */
    int16_t scores[LOCKSTEP_WORDS];
    bool has_reading, is_suspicious;
    unsigned comparisons, looks;
};

/* Asked at each look at the running thread; `is_dear` where a reading costs more. */
bool lockstep_wants_reading(struct lockstep *lockstep, bool is_dear);
/* `words` are the `count` at `start`, read while the thread ran. */
void lockstep_read_between_ticks(struct lockstep *lockstep, const uint64_t *words);
/* Returns true once there is no doubt. */
bool lockstep_sample(struct lockstep *lockstep, struct stack_memory *stack);
