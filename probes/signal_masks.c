#include "probes/signal_masks.h"

#include "probes/next.h"
#include "probes/signal_stacks.h"
#include "probes/signals.h"
#include "probes/timers.h"

/* Nothing sends this signal, so a mask with it means "all of them". Since the kernel keeps that
 * bit for us, a pretence ends by itself at a siglongjmp or the return of a handler. */
#define WITNESS_SIGNAL SIGSTKFLT

bool signal_masks_pretends(uint64_t mask) {
    return self.hides_block && (mask & signal_bit(WITNESS_SIGNAL));
}

static bool can_pretend(uint64_t mask) {
    return (mask & signal_bit(WITNESS_SIGNAL)) && signals_use() == SIGNAL_UNUSED;
}

static uint64_t true_mask(void) {
    uint64_t mask = 0;
    kernel(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask);
    return mask;
}

static void truly(int how) {
    uint64_t ours = signal_bit(SAMPLE_SIGNAL);
    kernel(SYS_rt_sigprocmask, how, &ours, NULL, sizeof ours);
}

/* While truly blocked, a signal of ours would wait where sigwait or a signalfd could take it. */
static void hinder(bool is_blocked) {
    timers_hinder(HINDRANCE_MASK, is_blocked && signals_use() != SIGNAL_BY_GO);
}

void signal_masks_review(void) {
    uint64_t mask = true_mask();
    bool is_blocked = mask & signal_bit(SAMPLE_SIGNAL),
         wants_block = is_blocked || signal_masks_pretends(mask);
    self.hides_block = wants_block && can_pretend(mask);
    bool blocks = wants_block && !self.hides_block;
    if (blocks)
        hinder(true);
    if (blocks != is_blocked)
        truly(blocks ? SIG_BLOCK : SIG_UNBLOCK);
    if (!blocks)
        hinder(false);
}

bool signal_masks_prepare_exec(void) {
    if (!self.hides_block || muted || !signal_masks_pretends(true_mask()))
        return false;
    hinder(true);
    truly(SIG_BLOCK);
    return true;
}

static int change_mask(__typeof__(sigprocmask) *change, int how, const sigset_t *set,
                       sigset_t *old) {
    bool names_ours = set && (set->__val[0] & signal_bit(SAMPLE_SIGNAL));
    bool concerns_ours =
        (names_ours && (how == SIG_BLOCK || how == SIG_UNBLOCK)) || (set && how == SIG_SETMASK);
    bool wants_block = names_ours && how != SIG_UNBLOCK;
    bool hides = wants_block && can_pretend(set->__val[0]), hid = self.hides_block;
    sigset_t altered;
    if (concerns_ours && signal_stacks_in_use() && signals_use() != SIGNAL_NOT_OURS) {
        /* The handler's return puts the mask back; until then no sample may land on its stack. */
        altered = *set;
        altered.__val[0] = how == SIG_UNBLOCK ? set->__val[0] & ~signal_bit(SAMPLE_SIGNAL)
                                              : set->__val[0] | signal_bit(SAMPLE_SIGNAL);
        set = &altered;
        concerns_ours = false;
    } else if (concerns_ours && hides != hid && !muted && !state_is_ours()) {
        concerns_ours = false;
    } else if (hides) {
        altered = *set;
        altered.__val[0] &= ~signal_bit(SAMPLE_SIGNAL);
        set = &altered;
    }
    if (concerns_ours) {
        self.hides_block = hides;
        if (wants_block && !hides)
            hinder(true);
    }
    int result = change(how, set, old);
    if (result == 0 && old && hid && (old->__val[0] & signal_bit(WITNESS_SIGNAL)))
        old->__val[0] |= signal_bit(SAMPLE_SIGNAL);
    if (concerns_ours && (!wants_block || (hides && how == SIG_SETMASK)))
        hinder(false);
    return result;
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(NEXT(sigprocmask), how, set, old);
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(NEXT(pthread_sigmask), how, set, old);
}
