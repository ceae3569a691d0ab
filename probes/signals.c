#include "probes/signals.h"

#include "probes/signal_handlers.h"
#include "probes/timers.h"

#define ACTION_HAS_RESTORER 0x04000000

static struct kernel_action next_action;
static _Atomic bool is_installed, is_forgone;
static _Atomic int handlers_running;
_Atomic bool signals_await_first_thread;

bool signals_are_wanted(void) {
    return !is_forgone;
}

void signals_forgo(void) {
    is_forgone = true;
}

static void pass_on(siginfo_t *signal, ucontext_t *context) {
    void (*handler)(int, siginfo_t *, void *) = next_action.handler;
    if ((void *)handler == SIG_IGN)
        return;
    if ((void *)handler == SIG_DFL) {
        kernel_sigaction(SAMPLE_SIGNAL, &next_action, NULL);
        kernel(SYS_kill, kernel(SYS_getpid), SAMPLE_SIGNAL);
        return;
    }
    if (self.slot)
        self.slot->host_signals++;
    handler(SAMPLE_SIGNAL, signal, context);
}

/* Not where a handler that we cannot see is about to end the call as well. */
static bool has_interrupted_call(const ucontext_t *context) {
    uint64_t pending = 0;
    if (muted || !cpu_call_is_interrupted(context))
        return false;
    kernel(SYS_rt_sigpending, &pending, sizeof pending);
    return signal_handlers_are_wrapped(pending & ~context->uc_sigmask.__val[0]);
}

static void on_signal(int number, siginfo_t *signal, void *value) {
    cpu_allow_misalignment();
    ucontext_t *context = value;
    struct thread_slot *slot = timers_sender(signal);
    if (!slot) {
        pass_on(signal, context);
        return;
    }
    handlers_running++;
    slot->interruptions += has_interrupted_call(context);
    /* A raw system call may have replaced our stack. Such a runtime may have replaced the thread's
     * local storage too, so leave the thread alone. */
    if (context->uc_stack.ss_sp != threads_signal_stack(slot).ss_sp)
        timers_hinder(slot, HINDRANCE_STACK, true);
    else if (!muted)
        timers_on_signal(slot, context);
    handlers_running--;
}

static void remember(const struct kernel_action *action) {
    if (action->handler != on_signal)
        next_action = *action;
}

void signals_install(void) {
    /* Every signal is blocked: no handler or cancellation may cut a record short. */
    const struct kernel_action ours = {on_signal,
                                       SA_SIGINFO | SA_ONSTACK | SA_RESTART | ACTION_HAS_RESTORER,
                                       cpu_signal_return, ~UINT64_C(0)};
    struct kernel_action old = {0};
    signals_await_first_thread = __libc_single_threaded;
    /* Before, for a signal that comes at once; and after, in case glibc came between the calls. */
    if (kernel_sigaction(SAMPLE_SIGNAL, NULL, &old) != 0 || old.handler == on_signal)
        return;
    remember(&old);
    is_installed = kernel_sigaction(SAMPLE_SIGNAL, &ours, &old) == 0;
    remember(&old);
}

bool signals_are_installed(void) {
    return is_installed;
}

void signals_wait_for_handlers(void) {
    struct timespec pause = kernel_timespec(10 * MS);
    for (int waits = 0; is_installed && (waits < 2 || (handlers_running && waits < 50)); waits++)
        kernel(SYS_nanosleep, &pause, NULL);
}

bool signals_change_next(const struct kernel_action *action, struct kernel_action *old) {
    if (!is_installed || !state_is_ours())
        return false;
    struct kernel_action previous = next_action;
    if (action)
        remember(action);
    if (old)
        *old = previous;
    return true;
}
