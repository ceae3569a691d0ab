#include "core/collect/gaps.h"

#include "core/base/file.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* Less than this in a process is the odd moment between two states, not worth a notice. */
#define NOTABLE_CPU (50 * MILLISECOND)
#define NOTABLE_WAITS (250 * MILLISECOND)

enum { NOTABLE_SHARE_DIVISOR = 25 };

long gaps_kernel_setting(const char *name, long otherwise) {
    char path[96];
    struct buffer text = {0};
    snprintf(path, sizeof path, "/proc/sys/kernel/%s", name);
    long value = file_read_all(path, &text, 64) ? strtol(text.items, NULL, 10) : otherwise;
    array_free(&text);
    return value;
}

static void tell(const struct process *process, const char *what) {
    struct model *model = process->sampler->model;
    model_notice(model, "%s: %s", model_text(model, process->name), what);
}

static const char *cause_of_unsampled(const struct process *process, const struct thread *thread) {
    if (thread_uses_perf_events(process, thread))
        return process->sampler->is_perf_user_only
                   ? "kernel.perf_event_paranoid keeps perf events out of the kernel, so CPU time "
                     "there has no stack. Set it to 1, or use --sampler timer."
                   : "perf events began late or lost samples, so some CPU time has no stack.";
    if (!process->ring.header)
        return "it runs without the probes (a static or setuid program, or LD_PRELOAD was "
               "dropped), so its CPU time has no stack. Try proftop -p on it.";
    if (!thread->is_announced)
        return "threads made before the probes started, or by raw clone, have no CPU timer, so "
               "their CPU time has no stack. Try --sampler perf.";
    if (process->troubles & TROUBLE_NO_TIMER)
        return "the kernel refused a CPU timer, so some CPU time has no stack. Raise the limit on "
               "pending signals (ulimit -i), or allow timer_create in its seccomp filter.";
    if (process->troubles & TROUBLE_OWN_SIGNAL_STACK)
        return "a thread has a shadow stack, or an alternate signal stack that disarms itself or "
               "was set by an inline system call, so its CPU time has no stack. Try --sampler "
               "perf.";
    if (thread->is_in_lockstep)
        return "a thread runs only between the kernel's ticks, so its CPU time has no stack.";
    return "a thread has blocked or taken signal 33, which samples come by, with a raw system "
           "call, or stays long in the kernel, so that CPU time has no stack. Try --sampler perf.";
}

static bool is_notable(struct process *process, int64_t amount) {
    process->unsampled += amount;
    return process->has_probes && process->unsampled > NOTABLE_CPU &&
           !(process->troubles & TROUBLES_FINAL);
}

void gaps_explain_unsampled(struct process *process, const struct thread *thread, int64_t amount) {
    bool is_trace = thread_uses_perf_events(process, thread) &&
                    process->unsampled + amount < process->cpu_reported / NOTABLE_SHARE_DIVISOR;
    /* A refusal of perf events has had its own notice. */
    bool was_refused = process->cpu_sampler == SAMPLER_PERF && !process->sampler->model->sampler;
    if (is_notable(process, amount) && !is_trace && !was_refused)
        tell(process, cause_of_unsampled(process, thread));
}

void gaps_explain_unseen(struct process *process, int64_t amount) {
    if ((process->probes & PROBE_CPU) && is_notable(process, amount) &&
        process->unsampled > process->cpu_reported / NOTABLE_SHARE_DIVISOR)
        tell(process, "some CPU time has no stack: it is that of threads which libc or raw clone "
                      "made, or the last moments of many short ones.");
}

void gaps_explain_short_threads(struct sampler *sampler, int64_t amount) {
    if ((sampler->short_threads.unsampled += amount) > NOTABLE_CPU && sampler->model->sampler)
        model_notice(sampler->model, "Perf events miss the shortest threads and processes, so "
                                     "their CPU time has no stack. Use --sampler timer.");
}

void gaps_explain_brief_waits(struct process *process, int64_t amount) {
    if ((process->probes & PROBE_OFFCPU) && (process->unseen_waits += amount) > NOTABLE_WAITS)
        tell(process, "many threads end before a look finds them parked, so some time off the CPU "
                      "has no stack. A higher --hz finds more.");
}

void gaps_explain_lockstep(const struct process *process) {
    tell(process, "a thread works in lock-step with the kernel's tick, at which the timer samples, "
                  "so the timer's shares for it are wrong. Perf events are free of that: --sampler "
                  "auto goes over to them where the kernel allows it.");
}

void gaps_explain_rest(const struct sampler *sampler) {
    struct model *model = sampler->model;
    if (sampler->stackless_ns < MAX(sampler->cpu_ns / 4, sampler->kernel_tick))
        return;
    array_each (notice, &model->notices)
        if (strstr(model_text(model, *notice), "no stack") ||
            strstr(model_text(model, *notice), "only thread states"))
            return;
    model_notice(model, "Over a quarter of the CPU time has no stack, because it came in pieces "
                        "too short for a sample.");
}

void gaps_check_ticks(const struct process *process, struct thread *thread) {
    /* A long system call holds samples back too, but its thread is not seen to block meanwhile. */
    enum { TELLING_PARKS = 10 };
    if (thread->is_in_lockstep || thread->parks_since_sample < TELLING_PARKS ||
        !thread_is_overdue(process, thread) || thread_uses_perf_events(process, thread) ||
        !thread->is_announced || !process_has_live_ring(process) ||
        (process->troubles & TROUBLES_OF_TIMERS) || !(process->probes & PROBE_CPU))
        return;
    thread->is_in_lockstep = true;
    gaps_explain_lockstep(process);
}

void gaps_explain_perf_refusal(struct model *model, int cause, const char *way_out) {
    long paranoia = gaps_kernel_setting("perf_event_paranoid", 2);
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

void gaps_explain_no_access(struct process *process) {
    if (process->was_told_no_access)
        return;
    process->was_told_no_access = true;
    if (gaps_kernel_setting("yama/ptrace_scope", 0) > process->has_probes && geteuid() != 0)
        tell(process,
             "parked threads have no stacks, because kernel.yama.ptrace_scope forbids reading "
             "them. Set it to 0, run as root, or start the program with proftop -- COMMAND.");
    else
        tell(process, "parked threads have no stacks, because the kernel refuses ptrace access: it "
                      "runs as another user, or changed user. Run as root with CAP_SYS_PTRACE (in "
                      "Docker: --cap-add SYS_PTRACE).");
}

void gaps_explain_troubles(struct process *process) {
    static const struct {
        enum trouble trouble;
        const char *words;
    } explanations[] = {
        {TROUBLE_NO_RING,
         "its limits on address space, file size, locked memory or descriptors leave no room for "
         "the probes, or a seccomp filter refuses memfd_create, so it has only thread states and "
         "parked stacks."},
        {TROUBLE_SECCOMP,
         "it set a seccomp filter that forbids what the probes need, so they are off; it has only "
         "thread states and parked stacks, and its children are not followed."},
        {TROUBLE_DISPATCH,
         "it has its system calls dispatched to a handler of its own, which would catch the "
         "probes' too, so they are off; it has only thread states and parked stacks, and CPU "
         "stacks where perf events are allowed."},
        {TROUBLE_SILENT_COLLECTOR,
         "the collector stood still for two minutes while it ran, so the probes turned themselves "
         "off; it has only thread states and parked stacks until it is restarted."},
        {TROUBLE_CROWDED_JOIN,
         "some of its processes started while so many others waited for the collector that they "
         "were left without the probes; each counts as one lost, and its CPU time has no stack or "
         "is missing. Raise ulimit -n."},
        {TROUBLE_OWN_ALLOCATOR,
         "its malloc comes before proftop's (it is in the executable, or earlier in LD_PRELOAD or "
         "the link order), so the heap profiles are empty."},
        {TROUBLE_HEAP_TABLE_FULL, "more sampled blocks are live than can be tracked, so the heap "
                                  "in use is too low. Raise PROFTOP_HEAP_RATE."},
    };
    for (size_t i = 0; i < COUNT_OF(explanations); i++)
        if (process->troubles & ~process->troubles_told & explanations[i].trouble)
            tell(process, explanations[i].words);
    process->troubles_told = process->troubles;
}
