#include "core/collect/sink/notices.h"

#include <errno.h>
#include <unistd.h>

/* Any process has a little time without a stack; less than this is not worth a notice. */
#define NOTABLE_CPU (50 * MILLISECOND)
#define NOTABLE_WAITS (250 * MILLISECOND)

enum { NOTABLE_SHARE_DIVISOR = 25 };

static void tell(const struct process *process, const char *what) {
    struct model *model = process->session->model;
    model_notice(model, "%s: %s", model_text(model, process->name), what);
}

static void tell_why_no_stack(const struct process *process, const char *what) {
    process->session->sink->has_explained_no_stack = true;
    tell(process, what);
}

static const char *cause_of_unsampled(const struct process *process, const struct thread *thread) {
    if (thread_uses_perf_events(process, thread))
        return process->session->is_perf_user_only
                   ? "kernel.perf_event_paranoid keeps perf events out of the kernel, so CPU time "
                     "there has no stack. Set it to 1, or use --sampler timer."
                   : "perf events began late or lost samples, so some CPU time has no stack.";
    if (!process->probes.header)
        return "it runs without the probes (a static or setuid program, or LD_PRELOAD was "
               "dropped), so its CPU time has no stack. Try proftop -p on it.";
    if (!thread->probes.is_announced)
        return "threads made before the probes started, or by raw clone, have no CPU timer, so "
               "their CPU time has no stack. Try --sampler perf.";
    if (process->probes.failures & FAILURE_NO_TIMER)
        return "the kernel refused a CPU timer, so some CPU time has no stack. Raise the limit on "
               "pending signals (ulimit -i), or allow timer_create in its seccomp filter.";
    if (process->probes.failures & FAILURE_OWN_SIGNAL_STACK)
        return "a thread has a shadow stack, or an alternate signal stack that disarms itself or "
               "was set by an inline system call, so its CPU time has no stack. Try --sampler "
               "perf.";
    if (thread->account->is_in_lockstep)
        return "a thread runs only between the kernel's ticks, so its CPU time has no stack.";
    return "a thread has blocked or taken signal 33, which samples come by, with a raw system "
           "call, or stays long in the kernel, so that CPU time has no stack. Try --sampler perf.";
}

static bool is_notable(struct process *process, int64_t amount) {
    process->account->unsampled += amount;
    return process->has_probes && process->account->unsampled > NOTABLE_CPU &&
           !(process->probes.failures & FAILURES_FINAL);
}

void notice_unsampled(struct process *process, const struct thread *thread, int64_t amount) {
    bool is_trace = thread_uses_perf_events(process, thread) &&
                    process->account->unsampled + amount <
                        process->account->cpu_reported / NOTABLE_SHARE_DIVISOR;
    /* A refusal of perf events has had its own notice. */
    bool was_refused = process->cpu_sampler == SAMPLER_PERF && !process->session->model->sampler;
    if (is_notable(process, amount) && !is_trace && !was_refused)
        tell_why_no_stack(process, cause_of_unsampled(process, thread));
}

void notice_unseen(struct process *process, int64_t amount) {
    if ((process->probes.enabled & PROBE_CPU) && is_notable(process, amount) &&
        process->account->unsampled > process->account->cpu_reported / NOTABLE_SHARE_DIVISOR)
        tell_why_no_stack(
            process, "some CPU time has no stack: it is that of threads which libc or raw clone "
                     "made, or the last moments of many short ones.");
}

void notice_short_threads(struct session *session, int64_t amount) {
    if ((session->sink->short_unsampled += amount) <= NOTABLE_CPU || !session->model->sampler)
        return;
    session->sink->has_explained_no_stack = true;
    model_notice(session->model, "Perf events miss the shortest threads and processes, so "
                                 "their CPU time has no stack. Use --sampler timer.");
}

void notice_brief_waits(struct process *process, int64_t amount) {
    if ((process->probes.enabled & PROBE_OFFCPU) &&
        (process->account->unseen_waits += amount) > NOTABLE_WAITS)
        tell_why_no_stack(
            process, "many threads end before a look finds them parked, so some time off the CPU "
                     "has no stack. A higher --hz finds more.");
}

void notice_lockstep(const struct process *process) {
    tell(process, "a thread works in lock-step with the kernel's tick, at which the timer samples, "
                  "so the timer's shares for it are wrong. Perf events are free of that: --sampler "
                  "auto goes over to them where the kernel allows it.");
}

void notice_stackless_rest(const struct session *session) {
    const struct sink *sink = session->sink;
    if (!sink->has_explained_no_stack &&
        sink->stackless_ns >= MAX(sink->cpu_ns / 4, session->kernel_tick))
        model_notice(session->model, "Over a quarter of the CPU time has no stack, because it came "
                                     "in pieces too short for a sample.");
}

void notice_perf_refusal(struct session *session, int cause, const char *way_out) {
    struct model *model = session->model;
    session->sink->has_explained_no_stack = true;
    long paranoia = proc_kernel_setting("perf_event_paranoid", 2);
    if (cause == EMFILE)
        model_notice(model,
                     "There are too many threads to sample them all, so some CPU time has no "
                     "stack. Raise ulimit -n, or %s.",
                     way_out);
    else if (cause == ENOMEM)
        model_notice(model,
                     "CPU time has no stack, because no memory may be locked for perf events. "
                     "Raise ulimit -l, end other profilers, or %s.",
                     way_out);
    else if (paranoia > 2)
        model_notice(model,
                     "CPU time has no stack, because kernel.perf_event_paranoid is %ld. Set it to "
                     "2 or less, run as root with CAP_SYS_ADMIN, or %s.",
                     paranoia, way_out);
    else
        model_notice(model,
                     "CPU time has no stack, because perf events are refused (%s) though "
                     "kernel.perf_event_paranoid is %ld: the process is another user's, or a "
                     "container forbids them. Run as root with CAP_PERFMON, or %s.",
                     strerror(cause), paranoia, way_out);
}

void notice_perf_user_only(struct session *session, const char *way_out) {
    session->sink->has_explained_no_stack = true;
    model_notice(session->model,
                 "CPU time in the kernel has no stack, because kernel.perf_event_paranoid is %ld. "
                 "Set it to 1, run as root, or %s.",
                 proc_kernel_setting("perf_event_paranoid", 2), way_out);
}

void notice_no_access(struct process *process) {
    if (process->account->was_told_no_access)
        return;
    process->account->was_told_no_access = true;
    if (proc_kernel_setting("yama/ptrace_scope", 0) > process->has_probes && geteuid() != 0)
        tell_why_no_stack(
            process,
            "parked threads have no stacks, because kernel.yama.ptrace_scope forbids reading "
            "them. Set it to 0, run as root, or start the program with proftop -- COMMAND.");
    else
        tell_why_no_stack(
            process, "parked threads have no stacks, because the kernel refuses ptrace access: it "
                     "runs as another user, or changed user. Run as root with CAP_SYS_PTRACE (in "
                     "Docker: --cap-add SYS_PTRACE).");
}

void notice_failures(struct process *process) {
    static const struct {
        enum failure failure;
        const char *words;
    } explanations[] = {
        {FAILURE_NO_RING,
         "its limits on address space, file size, locked memory or descriptors leave no room for "
         "the probes, or a seccomp filter refuses memfd_create, so it has only thread states and "
         "parked stacks."},
        {FAILURE_SECCOMP,
         "it set a seccomp filter that forbids what the probes need, so they are off; it has only "
         "thread states and parked stacks, and its children are not followed."},
        {FAILURE_DISPATCH,
         "it has its system calls dispatched to a handler of its own, which would catch the "
         "probes' too, so they are off; it has only thread states and parked stacks, and CPU "
         "stacks where perf events are allowed."},
        {FAILURE_SILENT_COLLECTOR,
         "the collector stood still for two minutes while it ran, so the probes turned themselves "
         "off; it has only thread states and parked stacks until it is restarted."},
        {FAILURE_CROWDED_JOIN,
         "some of its processes started while so many others waited for the collector that they "
         "were left without the probes; each counts as one lost, and its CPU time has no stack or "
         "is missing. Raise ulimit -n."},
        {FAILURE_OWN_ALLOCATOR,
         "its malloc comes before proftop's (it is in the executable, or earlier in LD_PRELOAD or "
         "the link order), so the heap profiles are empty."},
        {FAILURE_UNSEEN_ALLOCATIONS,
         "it calls its allocator by names of the allocator's own that have no hook, such as "
         "mi_heap_malloc, so the heap profiles miss those calls; the Memory view has the blocks as "
         "'malloc, unsplit'."},
        {FAILURE_HEAP_TABLE_FULL, "more sampled blocks are live than can be tracked, so the heap "
                                  "in use is too low. Raise PROFTOP_HEAP_RATE."},
    };
    for (size_t i = 0; i < COUNT_OF(explanations); i++)
        if (process->probes.failures & ~process->account->failures_told & explanations[i].failure)
            tell(process, explanations[i].words);
    process->account->failures_told = process->probes.failures;
    if (process->probes.failures & FAILURES_FINAL)
        process->session->sink->has_explained_no_stack = true;
}
