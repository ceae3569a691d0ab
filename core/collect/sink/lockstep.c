#include "core/collect/sink/lockstep.h"

#include "core/base/numbers.h"

/* Each word has a score. It rises by FOR where the word differs between ticks only, and changes by
 * AGAINST where it differs at a tick only. Without a lock-step those are equally likely, so the
 * twenty-odd rises in a row that make a VERDICT have a chance of one in four million. DRIFT keeps a
 * skew of under a tenth from ever adding up. */
enum {
    FOR = 10,
    AGAINST = -60,
    DRIFT = -1,
    SUSPICION = 25,
    VERDICT = 210,
    VERDICT_IF_REFUTED = 320,
    /* The reference copy is renewed this often, since the thread may have moved on. */
    COMPARISONS_PER_COPY = 64,
    /* A lock-step is usually there from the start, so later polls take few readings. */
    EAGER_POLLS = 64,
    POLLS_PER_READING = 6,
};

bool lockstep_wants_reading(struct lockstep *lockstep, bool is_costly) {
    lockstep->polls++;
    return lockstep->is_suspicious || (lockstep->polls < EAGER_POLLS && !is_costly) ||
           lockstep->polls % POLLS_PER_READING == 0;
}

void lockstep_read_between_ticks(struct lockstep *lockstep, const uint64_t *words) {
    for (size_t i = 0; i < lockstep->count; i++)
        lockstep->differed[i] = words[i] != lockstep->words[i];
    lockstep->has_reading = true;
}

static void take_copy(struct lockstep *lockstep, const struct stack_memory *stack) {
    *lockstep = (struct lockstep){.start = stack->start,
                                  .polls = lockstep->polls,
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
