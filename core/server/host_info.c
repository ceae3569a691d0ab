#include "core/server/host_info.h"

#include "core/collect/ring/header.h"

#include <libiberty/libiberty.h>
#include <sys/wait.h>

const char *host_info_signal_name(int number) {
    return number < __SIGRTMIN ? strsigno(number) : "SIGRT";
}

void host_info_describe(const struct process *process) {
    struct model *model = process->session->model;
    struct buffer command = {0};
    proc_read_file(process->proc_pid, "cmdline", &command);
    command.count = MIN(command.count, NAME_MAX_BYTES);
    while (command.count && !array_last(&command))
        command.count--;
    array_each (byte, &command)
        *byte = *byte ?: ' ';
    struct host *host = &model->host;
    host->pid = process->shown_pid;
    host->name = process->name;
    host->command = command.count ? names_intern_bytes(&model->names, command.items, command.count)
                                  : process->name;
    array_free(&command);
}

static void describe_end(const struct process *process, struct buffer *words) {
    int status = process->exit_status;
    words->count = 0;
    if (process->probes.was_stopped)
        buffer_add_text(words, "stopped sampling");
    else if (status < 0 && !process->has_probes)
        buffer_add_text(words, "its exit status is unknown");
    else if (status < 0)
        buffer_add_text(words, "ended without calling exit: killed or crashed");
    else if (WIFSIGNALED(status))
        buffer_format(words, "killed by %s", host_info_signal_name(WTERMSIG(status)));
    else
        buffer_format(words, "exited with status %d", WEXITSTATUS(status));
}

/* The program that was started tells how it ended; after a daemon's fork, the last one does. */
void host_info_refresh(const struct session *session, struct buffer *end_reason) {
    struct process *host = NULL, *last = NULL;
    array_each (item, &session->processes) {
        struct process *process = *item;
        if (process->shown_pid == session->model->host.pid)
            host = process;
        if (process->has_ended && !process->is_retired &&
            (!last || process->ended_at >= last->ended_at))
            last = process;
    }
    if (host && !host->has_ended) {
        ring_header_read_settings(host);
        if (host->name != session->model->host.name)
            host_info_describe(host);
    }
    if (last)
        describe_end(host && host->has_ended ? host : last, end_reason);
}
