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
bool processes_is_collector(const struct process_info *info);
/* The socket that a collector serves, as it knows it; NULL for none. It lies in `scratch`. */
const char *processes_collector_socket(pid_t collector, struct buffer *scratch);
/* A variable as the process was started with it; NULL for none. It lies in `scratch`. */
const char *processes_variable(pid_t pid, const char *name, struct buffer *scratch);
