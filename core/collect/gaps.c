#include "core/collect/gaps.h"

#include "core/base/file.h"

#include <stdio.h>
#include <unistd.h>

/* Less than this in a process is the odd moment between two states, not worth a notice. */
#define NOTABLE_CPU (50 * MILLISECOND)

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
    if (!process->ring.header)
        return "it runs without the probes (a static or setuid program, or LD_PRELOAD was "
               "dropped), so its CPU time has no stack. Try proftop -p on it.";
    if (!thread->is_announced)
        return "threads made before the probes started, or by raw clone, have no CPU timer, so "
               "their CPU time has no stack. Try proftop -p without the library.";
    if (process->troubles & TROUBLE_NO_TIMER)
        return "the kernel refused a CPU timer, so some CPU time has no stack. Raise the limit on "
               "pending signals (ulimit -i).";
    if (process->troubles & TROUBLE_OWN_SIGNAL_STACK)
        return "a thread's alternate signal stack is too small for a sample, so its CPU time has "
               "no stack.";
    return "a thread blocks or takes SIGURG, which samples come by, so that CPU time has no stack.";
}

void gaps_explain_unsampled(struct process *process, const struct thread *thread, int64_t amount) {
    process->unsampled += amount;
    if (process->has_probes && process->unsampled > NOTABLE_CPU &&
        !(process->troubles & (TROUBLE_SECCOMP | TROUBLE_NO_RING)))
        tell(process, cause_of_unsampled(process, thread));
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
         "the probes, so it has only thread states and parked stacks."},
        {TROUBLE_SECCOMP,
         "it set a seccomp filter that forbids what the probes need, so they are off; it has only "
         "thread states and parked stacks, and its children are not followed."},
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
