#include "probes/signals/sample_handler.h"

#include "probes/signals/signal_handlers.h"
#include "probes/signals/timers.h"

#define ACTION_HAS_RESTORER 0x04000000

static struct kernel_action chained_action;
static _Atomic int handlers_running;
_Atomic bool sample_handler_awaits_first_thread;

static void pass_on(siginfo_t *signal, ucontext_t *context) {
    void (*handler)(int, siginfo_t *, void *) = chained_action.handler;
    if ((void *)handler == SIG_IGN)
        return;
    if ((void *)handler == SIG_DFL) {
        kernel_sigaction(SAMPLE_SIGNAL, &chained_action, NULL);
        kernel(SYS_kill, kernel(SYS_getpid), SAMPLE_SIGNAL);
        return;
    }
    if (self.slot)
        self.slot->host_signals++;
    handler(SAMPLE_SIGNAL, signal, context);
}

/* False where an unwrapped handler of the host's is pending, since that must end the call too. */
static bool has_interrupted_call(const ucontext_t *context) {
    uint64_t pending = 0;
    if (probes_disabled || !cpu_call_is_interrupted(context))
        return false;
    kernel(SYS_rt_sigpending, &pending, sizeof pending);
    return signal_handlers_are_wrapped(pending & ~context->uc_sigmask.__val[0]);
}

/* A signal of the host's may be delivered along with ours, so that ours finds its handler about to
 * start. The time was spent in what that signal interrupted. */
static const ucontext_t *context_that_ran(const ucontext_t *context) {
    for (struct delivery delivery; cpu_find_early_delivery(context, &delivery);)
        context = cpu_frame_context(delivery.frame);
    return context;
}

static void on_signal(int number, siginfo_t *signal, void *value) {
    cpu_allow_misalignment();
    ucontext_t *context = value;
    struct thread_slot *slot = timers_slot_of(signal);
    if (!slot) {
        pass_on(signal, context);
        return;
    }
    handlers_running++;
    slot->interruptions += has_interrupted_call(context);
    /* A raw system call may have replaced our stack. Such a runtime may have replaced the thread's
     * local storage too, so leave the thread alone. */
    if (context->uc_stack.ss_sp != thread_slot_signal_stack(slot).ss_sp)
        timers_set_paused(slot, PAUSED_BY_STACK, true);
    else if (!probes_disabled)
        timers_on_signal(slot, context_that_ran(context));
    handlers_running--;
}

static void remember(const struct kernel_action *action) {
    if (action->handler != on_signal)
        chained_action = *action;
}

void sample_handler_install(void) {
    /* Every signal is blocked: no handler or cancellation may cut a record short. */
    const struct kernel_action ours = {on_signal,
                                       SA_SIGINFO | SA_ONSTACK | SA_RESTART | ACTION_HAS_RESTORER,
                                       cpu_signal_return, ~UINT64_C(0)};
    struct kernel_action old = {0};
    sample_handler_awaits_first_thread = glibc_is_single_threaded();
    /* Save the old action before the change, for a signal that comes at once; and after it, in case
     * glibc set its handler between the two calls. */
    if (kernel_sigaction(SAMPLE_SIGNAL, NULL, &old) != 0 || old.handler == on_signal)
        return;
    remember(&old);
    has_sample_handler = kernel_sigaction(SAMPLE_SIGNAL, &ours, &old) == 0;
    remember(&old);
}

void sample_handler_wait_until_idle(void) {
    for (int waits = 0; has_sample_handler && (waits < 2 || (handlers_running && waits < 50));
         waits++)
        kernel_sleep(10 * MS);
}

bool sample_handler_change_chained(const struct kernel_action *action, struct kernel_action *old) {
    if (!has_sample_handler || !state_is_ours())
        return false;
    struct kernel_action previous = chained_action;
    if (action)
        remember(action);
    if (old)
        *old = previous;
    return true;
}
