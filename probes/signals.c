#include "probes/signals.h"

#include "probes/next.h"
#include "probes/signal_masks.h"
#include "probes/timers.h"

#include <errno.h>

/* Present in every Go program that uses cgo. */
extern void _cgo_topofstack(void) __attribute__((weak));

/* The host's action. A change goes into the spare one, so a handler never reads half of each. */
static struct sigaction host_actions[4];
static _Atomic unsigned host_action_index, host_action_changes;
static _Atomic bool is_installed;
static _Atomic int handlers_running;
static _Atomic uint64_t masks_widened; /* Signals to whose handler's mask we added ours. */
static const char reminder_mark;

static const struct sigaction *host_action(void) {
    return &host_actions[host_action_index];
}

static bool has_handler(const struct sigaction *action) {
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

enum signal_use signals_use(void) {
    if (!is_installed)
        return SIGNAL_NOT_OURS;
    return _cgo_topofstack              ? SIGNAL_BY_GO
           : has_handler(host_action()) ? SIGNAL_HANDLED
                                        : SIGNAL_UNUSED;
}

static void remember_action(const struct sigaction *action) {
    unsigned index = ++host_action_changes % LENGTH_OF(host_actions);
    host_actions[index] = *action;
    host_action_index = index;
}

static void call_host(siginfo_t *signal, ucontext_t *context) {
    const struct sigaction *action = host_action();
    if (!has_handler(action))
        return;
    uint64_t mask = context->uc_sigmask.__val[0] | action->sa_mask.__val[0] |
                    (action->sa_flags & SA_NODEFER ? 0 : signal_bit(SAMPLE_SIGNAL));
    void (*handler)(int, siginfo_t *, void *) = action->sa_sigaction;
    if ((unsigned)action->sa_flags & SA_RESETHAND) {
        host_actions[host_action_index].sa_handler = SIG_DFL;
    }
    kernel(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    handler(SAMPLE_SIGNAL, signal, context);
}

/* The host believes the signal blocked here: make that true, and send the signal again, so that the
 * kernel keeps it pending or gives it to a thread that wants it. */
static void put_back(siginfo_t *signal, ucontext_t *context) {
    timers_hinder(HINDRANCE_MASK, true);
    context->uc_sigmask.__val[0] |= signal_bit(SAMPLE_SIGNAL);
    long pid = kernel(SYS_getpid), tid = kernel(SYS_gettid);
    if (signal->si_code == SI_TKILL)
        kernel(SYS_rt_tgsigqueueinfo, pid, tid, SAMPLE_SIGNAL, signal);
    else if (kernel(SYS_rt_sigqueueinfo, tid, SAMPLE_SIGNAL, signal) != 0)
        kernel(SYS_kill, pid, SAMPLE_SIGNAL);
}

/* Returns true where the host is owed this signal, after making it look as the host sent it. */
static bool take_our_part(siginfo_t *signal, ucontext_t *context) {
    bool is_timer = timers_sent(signal);
    if (is_timer) {
        handlers_running++;
        if (!muted)
            timers_on_signal(context);
        handlers_running--;
    } else if (signal->si_code != SI_QUEUE || signal->si_value.sival_ptr != &reminder_mark) {
        return true;
    }
    int32_t sender = self.slot ? atomic_exchange(&self.slot->owed_signal_from, 0) : 0;
    if (!sender && signals_use() != SIGNAL_BY_GO)
        return false;
    signal->si_code = SI_TKILL;
    signal->si_pid = image.pid;
    signal->si_uid = (uid_t)sender - 1;
    return true;
}

/* A signal that the host ignores, or a stop, wakes a timed wait, and the kernel then resumes it
 * unseen. But if our timer is due at that moment, it has a handler to run, and reports EINTR
 * instead. Until we return it still has what it needs to resume the wait, so do that here. Had one
 * of the host's handlers been the cause, that would be gone, and the result EINTR again. */
static void resume_interrupted_wait(ucontext_t *context) {
    struct interrupted_call call = cpu_interrupted_call(context);
    bool is_resumable =
        call.number == SYS_restart_syscall || call.number == SYS_nanosleep ||
        call.number == SYS_poll ||
        (call.number == SYS_clock_nanosleep && !(call.second_argument & TIMER_ABSTIME)) ||
        (call.number == SYS_futex && call.fourth_argument);
    /* The host's handlers will run on top of this one, and its own stack may have no room for both.
     */
    if (!is_resumable || muted || !self.slot || self.slot->host_signal_stack.ss_size)
        return;
    uint64_t mask = context->uc_sigmask.__val[0];
    /* The next sample must not end the wait in its turn. */
    timers_hinder(HINDRANCE_WAIT, true);
    kernel(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    cpu_set_call_result(context, kernel(SYS_restart_syscall));
    timers_hinder(HINDRANCE_WAIT, false);
}

static void on_signal(int number, siginfo_t *signal, void *value) {
    ucontext_t *context = value;
    if (!take_our_part(signal, context)) {
        resume_interrupted_wait(context);
        return;
    }
    if (signals_use() != SIGNAL_BY_GO && signal_masks_pretends(context->uc_sigmask.__val[0]) &&
        !muted)
        put_back(signal, context);
    else
        call_host(signal, context);
}

static int install_for(const struct sigaction *host, struct sigaction *old) {
    struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    ours.sa_flags |= has_handler(host) ? host->sa_flags & SA_RESTART : SA_RESTART;
    /* Every signal, libc's own too: no handler or cancellation may cut a record short. */
    memset(&ours.sa_mask, 0xff, sizeof ours.sa_mask);
    return NEXT(sigaction)(SAMPLE_SIGNAL, &ours, old);
}

void signals_install(void) {
    struct sigaction host;
    if (is_installed || NEXT(sigaction)(SAMPLE_SIGNAL, NULL, &host) != 0)
        return;
    remember_action(&host);
    is_installed = install_for(&host, NULL) == 0;
}

void signals_uninstall(void) {
    if (!atomic_exchange(&is_installed, false))
        return;
    /* Ignoring a signal discards those of ours that are still pending. */
    NEXT(sigaction)(SAMPLE_SIGNAL, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    NEXT(sigaction)(SAMPLE_SIGNAL, host_action(), NULL);
    struct timespec pause = kernel_timespec(10 * MS);
    for (int waits = 0; waits < 2 || (handlers_running && waits < 50); waits++)
        kernel(SYS_nanosleep, &pause, NULL);
}

void signals_prepare_exec(bool is_starting) {
    if (!is_installed || host_action()->sa_handler != SIG_IGN)
        return;
    if (is_starting)
        NEXT(sigaction)(SAMPLE_SIGNAL, host_action(), NULL);
    else
        install_for(host_action(), NULL);
}

static int change_shared_action(const struct sigaction *action, struct sigaction *old) {
    struct sigaction previous = *host_action();
    if (!state_is_ours()) {
        int result = NEXT(sigaction)(SAMPLE_SIGNAL, action, old);
        if (result == 0 && old && old->sa_sigaction == on_signal)
            *old = previous;
        return result;
    }
    if (action && action->sa_sigaction != on_signal) {
        remember_action(action);
        install_for(action, NULL);
        if (has_handler(action))
            signal_masks_review();
    }
    if (old)
        *old = previous;
    return 0;
}

/* A handler on an alternate stack may leave no room there for a sample, so it runs without. */
static int change_other_action(int number, const struct sigaction *action, struct sigaction *old) {
    uint64_t bit = number > 0 && number <= 64 ? signal_bit(number) : 0;
    bool was_widened = masks_widened & bit;
    bool widens = action && (action->sa_flags & SA_ONSTACK) && number != SAMPLE_SIGNAL &&
                  !sigismember(&action->sa_mask, SAMPLE_SIGNAL);
    struct sigaction wider;
    if (widens) {
        wider = *action;
        sigaddset(&wider.sa_mask, SAMPLE_SIGNAL);
    }
    int result = NEXT(sigaction)(number, widens ? &wider : action, old);
    if (result == 0 && old && was_widened && (old->sa_flags & SA_ONSTACK))
        sigdelset(&old->sa_mask, SAMPLE_SIGNAL);
    if (result == 0 && action && widens != was_widened && (!image.pid || muted || state_is_ours()))
        masks_widened ^= bit;
    return result;
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (number == SAMPLE_SIGNAL && is_installed)
        return change_shared_action(action, old);
    return change_other_action(number, action, old);
}

static sighandler_t change_shared_handler(sighandler_t handler, int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    if (!(flags & SA_NODEFER))
        sigaddset(&action.sa_mask, SAMPLE_SIGNAL);
    return change_shared_action(&action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

EXPORT sighandler_t signal(int number, sighandler_t handler) {
    if (number != SAMPLE_SIGNAL || !is_installed || handler == SIG_ERR)
        return NEXT(signal)(number, handler);
    return change_shared_handler(handler, SA_RESTART);
}

EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) {
    if (number != SAMPLE_SIGNAL || !is_installed || handler == SIG_ERR)
        return NEXT(__sysv_signal)(number, handler);
    return change_shared_handler(handler, (int)(SA_RESETHAND | SA_NODEFER));
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) {
    return __sysv_signal(number, handler);
}

EXPORT sighandler_t bsd_signal(int number, sighandler_t handler) {
    return signal(number, handler);
}

/* The kernel drops a signal sent to a thread while one of ours is pending there. So note the debt,
 * and send a reminder: whichever of the two arrives pays it, once. */
EXPORT int pthread_kill(pthread_t thread, int number) {
    if (number != SAMPLE_SIGNAL || signals_use() != SIGNAL_HANDLED || !state_is_ours())
        return NEXT(pthread_kill)(thread, number);
    for (struct thread_slot *slot = threads_first(); slot; slot = slot->next) {
        int32_t tid = slot->tid;
        if (!tid || !pthread_equal(slot->handle, thread) || slot == self.slot || slot->hindrances)
            continue;
        siginfo_t reminder = {.si_signo = number, .si_code = SI_QUEUE};
        reminder.si_pid = image.pid;
        reminder.si_value.sival_ptr = (void *)&reminder_mark;
        slot->owed_signal_from = (int32_t)kernel(SYS_getuid) + 1;
        if (kernel(SYS_rt_tgsigqueueinfo, image.pid, tid, number, &reminder) == 0)
            return 0;
    }
    return NEXT(pthread_kill)(thread, number);
}
