/* What /proc says of a task's descriptors as a whole. */
#pragma once

#include "core/collect/kernel/proc_files.h"

enum { LISTING_UNKNOWN = -1, LISTING_MAX_DESCRIPTORS = 1 << 20 };

typedef ARRAY(int) fd_numbers;

/* How many are open, in one cheap call. LISTING_UNKNOWN before Linux 6.2, and where none is. */
int64_t listing_count(pid_t task);
/* Their numbers, rising. False where they may not be seen, or the task is on its way out. */
bool listing_read(pid_t task, fd_numbers *numbers);
/* The soft RLIMIT_NOFILE; 0 where it cannot be read. */
int64_t listing_limit(pid_t task);
