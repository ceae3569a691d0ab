/* What /proc says at each tick: memory, names, faults, and the threads and execs that nothing else
 * has reported. */
#pragma once

#include "core/collect/proc/thread_limits.h"
#include "core/collect/state/thread.h"

struct proc_process {
    struct task_status status;
    struct thread_limits thread_limits;
    ino_t program_inode; /* Of /proc/PID/exe; 0 before it is read. */
    int64_t fully_refreshed_at;
    bool suspects_more_threads;
};

/* Reads little or nothing of a process that has not run. */
void refresh_process(struct process *process, bool has_run);
/* Notices an exec into a program without the probes, and opens a new image's files. */
void refresh_image(struct process *process);
void refresh_thread(struct process *process, struct thread *thread);
void refresh_add_readings(struct process *process);
