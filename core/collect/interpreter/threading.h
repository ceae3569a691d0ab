/* What an interpreter adds to the threads that it runs on: names, a lock that they all share, and
 * its own ways to wait. */
#pragma once

#include "core/collect/state/thread.h"

struct interpreter_hold {
    pid_t own_tid;   /* Of the holder; 0 while the lock is free. */
    uint64_t serial; /* Changes whenever another thread takes the lock. Never 0, if it was read. */
};

struct interpreter_wait {
    enum thread_state state; /* STATE_UNKNOWN where the semaphore is not the interpreter's. */
    name_id taker;           /* Of STATE_LOCK: the function that takes the lock. */
};

typedef void thread_namer(struct process *process, struct thread *thread, const char *name);

struct interpreter_threading {
    const char *lock_name;
    /* Its size is 0 until the interpreter has started. */
    struct interpreter_lock (*find_lock)(const struct process *process);
    struct interpreter_hold (*read_hold)(const struct process *process,
                                         const struct interpreter_lock *lock);
    /* Calls `name` for each thread that has one. It costs a few system calls for each. */
    void (*name_threads)(struct process *process, thread_namer *name);
    struct interpreter_wait (*explain_semaphore)(const struct model *model, stack_id stack);
};

/* What is kept for each process, by interpreter_threads.c. */
struct threading_process {
    struct interpreter_lock lock;
    int64_t named_at, cpu_clock; /* When names were last read, and the process's CPU time then. */
    size_t known_threads;        /* How many of its threads we had met then. */
};
