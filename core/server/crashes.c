#include "core/server/crashes.h"

#include "core/collect/lifecycle.h"
#include "core/server/event_loop.h"

#include <signal.h>
#include <sys/wait.h>

/* A shell exits with this plus the signal that ended its command. */
enum { SHELL_SIGNAL_BASE = 128 };

static bool is_fault(int signal) {
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

/* Programs kill their own helpers as a matter of course, so in those only a fault counts. */
static bool has_crashed(const struct process *process, bool is_main) {
    int status = process->exit_status;
    if (process->probes.was_stopped || status < 0)
        return is_main && !process->probes.was_stopped;
    int signal = WIFSIGNALED(status) ? WTERMSIG(status)
                 : is_main           ? WEXITSTATUS(status) - SHELL_SIGNAL_BASE
                                     : 0;
    return is_fault(signal) || (is_main && (signal == SIGKILL || signal == SIGXCPU));
}

static struct crash crash_of(const struct process *process) {
    return (struct crash){process->shown_pid, process->name, process->exit_status};
}

void crashes_note_end(struct crashes *crashes, const struct process *process) {
    if (has_crashed(process, false))
        crashes->last_fault = crash_of(process);
}

/* The main process is the first, and once that has left, the oldest: a daemon. */
void crashes_note(struct crashes *crashes, const struct session *session) {
    /* If one tick both found it dead and freed it, its status is unknown: assume a crash. */
    const struct process *known = process_find(session, crashes->main_pid);
    if (crashes->main_pid && (!known || (known->is_retired && has_crashed(known, true))))
        crashes->of_main = known ? crash_of(known) : crashes->unseen_end;
    crashes->main_pid = 0;
    int64_t elders_ended_at = 0;
    array_each (item, &session->processes) {
        struct process *process = *item;
        if (process->is_retired)
            continue;
        if (event_loop_must_finish())
            lifecycle_end_if_dead(process);
        if (process->has_ended) {
            bool is_main = !crashes->main_pid && process->ended_at > elders_ended_at;
            if (has_crashed(process, is_main))
                *(is_main ? &crashes->of_main : &crashes->of_other) = crash_of(process);
            elders_ended_at = MAX(elders_ended_at, process->ended_at);
        } else if (!crashes->main_pid) {
            crashes->main_pid = process->pid;
            crashes->unseen_end = (struct crash){process->shown_pid, process->name, -1};
        }
    }
    struct crash fault = crashes->last_fault;
    if (fault.pid)
        *(fault.pid == crashes->of_main.pid ? &crashes->of_main : &crashes->of_other) = fault;
    crashes->last_fault.pid = 0;
}
