#include "core/collect/lockstep.h"

#include "core/base/numbers.h"

/* Without a lock-step a word differs between ticks alone as often as at a tick alone. It then takes
 * over twenty of the first in a row to reach a verdict, a chance of one in four million. The drift
 * keeps a skew of under a tenth from ever adding up. */
enum {
    FOR = 10,
    AGAINST = -60,
    DRIFT = -1,
    SUSPICION = 25,
    VERDICT = 210,
    VERDICT_IF_REFUTED = 320,
    /* After this many the thread may be somewhere else altogether. */
    COMPARISONS_PER_COPY = 64,
    /* A rhythm is most often there from the start. Later, few readings are spent on it. */
    EAGER_LOOKS = 64,
    LOOKS_PER_READING = 6,
};

bool lockstep_wants_reading(struct lockstep *lockstep, bool is_dear) {
    lockstep->looks++;
    return lockstep->is_suspicious || (lockstep->looks < EAGER_LOOKS && !is_dear) ||
           lockstep->looks % LOOKS_PER_READING == 0;
}

void lockstep_read_between_ticks(struct lockstep *lockstep, const uint64_t *words) {
    for (size_t i = 0; i < lockstep->count; i++)
        lockstep->differed[i] = words[i] != lockstep->words[i];
    lockstep->has_reading = true;
}

static void take_copy(struct lockstep *lockstep, const struct stack_memory *stack) {
    *lockstep = (struct lockstep){.start = stack->start,
                                  .looks = lockstep->looks,
                                  .count = MIN(stack->size / sizeof(uint64_t), LOCKSTEP_WORDS)};
    memcpy(lockstep->words, stack->bytes, lockstep->count * sizeof(uint64_t));
}

bool lockstep_sample(struct lockstep *lockstep, struct stack_memory *stack) {
    if (!lockstep->count)
        take_copy(lockstep, stack);
    if (!lockstep->has_reading)
        return false;
    bool is_certain = false, is_promising = false;
    lockstep->has_reading = lockstep->is_suspicious = false;
    for (size_t i = 0; i < lockstep->count; i++) {
        uint64_t word;
        /* What the sample did not copy counts as differing, which can only hide a lock-step. */
        bool differs = !stack_memory_read(stack, lockstep->start + i * sizeof word, &word) ||
                       word != lockstep->words[i];
        int change = differs == lockstep->differed[i] ? DRIFT : differs ? AGAINST : FOR;
        int score = CLAMP(lockstep->scores[i] + change, 0, VERDICT_IF_REFUTED);
        bool was_refuted = lockstep->was_refuted[i] |= change == AGAINST;
        lockstep->scores[i] = (int16_t)score;
        lockstep->is_suspicious |= score >= (was_refuted ? VERDICT / 2 : SUSPICION);
        is_promising |= score >= 2 * SUSPICION;
        is_certain |= score >= (was_refuted ? VERDICT_IF_REFUTED : VERDICT);
    }
    if (++lockstep->comparisons >= COMPARISONS_PER_COPY && !is_promising &&
        !lockstep->is_suspicious)
        take_copy(lockstep, stack);
    return is_certain;
}
