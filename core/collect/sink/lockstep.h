/* Detects a thread whose work is in phase with the kernel's tick. CPU timers fire only at ticks, so
 * its samples always catch the same part of the work, and look like those of a simple program.
 *
 * A piece of its stack is therefore also read at random moments, and both readings and samples are
 * compared word by word with one reference copy. A word that keeps differing between ticks but not
 * at them shows work that the samples miss. No live process is needed. */
#pragma once

#include "core/unwind/stack_memory.h"

enum { LOCKSTEP_WORDS = 256 };

struct lockstep {
    uint64_t start; /* Where `words` were on the stack; 0 before the first sample. */
    size_t count;
    uint64_t words[LOCKSTEP_WORDS];
    bool differed[LOCKSTEP_WORDS];    /* At the last reading between ticks. */
    bool was_refuted[LOCKSTEP_WORDS]; /* It once differed at a tick but not between. */
    int16_t scores[LOCKSTEP_WORDS];
    bool has_reading, is_suspicious;
    unsigned comparisons, polls;
};

/* Asked at each poll of the running thread; `is_costly` where a reading costs more. */
bool lockstep_wants_reading(struct lockstep *lockstep, bool is_costly);
/* `words` are the `count` at `start`, read while the thread ran. */
void lockstep_read_between_ticks(struct lockstep *lockstep, const uint64_t *words);
/* Returns true once there is no doubt. */
bool lockstep_sample(struct lockstep *lockstep, struct stack_memory *stack);
