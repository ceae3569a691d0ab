/* What /proc says of other processes. */
#pragma once

#include "core/base/buffer.h"

#include <stdbool.h>
#include <sys/types.h>

struct process_info {
    pid_t pid, parent;
    uid_t user;
    char name[64]; /* Raw bytes. */
    uint64_t cpu_ticks, rss_pages;
};

typedef ARRAY(struct process_info) process_list;

/* Fails where the process has ended. */
bool processes_inspect(pid_t pid, struct process_info *info);
void processes_list(process_list *list);
/* Reads /proc/PID/NAME; the buffer is empty where that fails. */
bool processes_read(pid_t pid, const char *name, struct buffer *contents);
/* -1 before Linux 5.3, and where a seccomp filter that we inherited forbids the call. */
int processes_open_pidfd(pid_t pid);
/* Without a pidfd (-1), a process has ended only once it is reaped. */
bool processes_has_ended(pid_t pid, int pidfd);
bool processes_is_collector(const struct process_info *info);
/* The socket that a collector serves, as it knows it; NULL for none. It lies in `scratch`. */
const char *processes_collector_socket(pid_t collector, struct buffer *scratch);
/* A variable as the process was started with it; NULL for none. It lies in `scratch`. */
const char *processes_variable(pid_t pid, const char *name, struct buffer *scratch);
