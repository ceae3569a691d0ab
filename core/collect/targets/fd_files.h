/* What /proc says of a task's descriptors. Nothing here calls into the file system that a file is
 * on, so one that hangs cannot block us. `task` is a process or a thread, as /proc numbers it. */
#pragma once

#include "core/collect/kernel/proc_files.h"

#include <limits.h>

enum { PROCESS_NAME_BYTES = 16 };

/* A path, or such as "socket:[123]" and "anon_inode:[eventfd]". */
struct fd_link {
    char text[PATH_MAX];
};

bool fd_read_link(pid_t task, int fd, struct fd_link *link);
bool fd_read_directory(pid_t task, struct fd_link *link); /* The working directory. */
/* The number in "KIND:[123]"; 0 for a link of another kind. */
uint64_t fd_link_inode(const char *link, const char *kind);
/* Whether a path is among those of the files that the kernel makes up. */
bool fd_link_is_device(const char *link);
/* S_IRUSR and S_IWUSR, as it was opened; 0 where it is not open. */
mode_t fd_access(pid_t task, int fd);
/* The kernel holds the open file while it writes this, so it is not for the host's sockets. */
bool fd_read_info(pid_t task, int fd, struct buffer *text);
/* The number after `label` in such a text, or 0. */
int64_t fd_info_number(const char *text, const char *label);
/* How many are open. Before Linux 6.2 it is the size of their table, which is larger. */
int64_t fd_count(pid_t task);
/* False for a process that has been reaped or is hidden. */
bool fd_read_process_name(pid_t pid, char name[PROCESS_NAME_BYTES]);
