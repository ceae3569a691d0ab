#include "core/server/host_info.h"

#include "core/base/file.h"
#include "core/collect/ring_header.h"

#include <stdio.h>

void host_info_describe(const struct process *process) {
    struct model *model = process->sampler->model;
    char path[48];
    struct buffer command = {0};
    snprintf(path, sizeof path, "/proc/%d/cmdline", process->proc_pid);
    file_read_all(path, &command, NAME_MAX_BYTES);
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

/* The program that was started tells how it ended; after a daemon's fork, the last one does. */
void host_info_refresh(const struct sampler *sampler, struct buffer *end_reason) {
    struct process *host = NULL, *last = NULL;
    array_each (item, &sampler->processes) {
        struct process *process = *item;
        if (process->shown_pid == sampler->model->host.pid)
            host = process;
        if (process->has_ended && !process->is_retired &&
            (!last || process->ended_at >= last->ended_at))
            last = process;
    }
    if (host && !host->has_ended) {
        ring_header_take_tuning(host);
        if (host->name != sampler->model->host.name)
            host_info_describe(host);
    }
    if (last) {
        end_reason->count = 0;
        process_describe_end(host && host->has_ended ? host : last, end_reason);
    }
}
