/* A command that we run: its process and, where its output is captured, its terminal. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

#include <sys/types.h>

struct child {
    pid_t pid;
    bool is_running;
    int status;   /* As a shell gives it. */
    int exit_fd;  /* Readable once it has ended; -1 where there are no pidfds. */
    int terminal; /* Our end; -1 for none. */
    int input;    /* Held open, so that a captured command waits for input rather than ends. */
    int gate;     /* A socket: the child waits on it before exec, and sends errno if that fails. */
};

#define CHILD_NONE ((struct child){.exit_fd = -1, .terminal = -1, .input = -1, .gate = -1})

/* Forks, and holds the child until child_release. `prepare`, if given, runs in the child. */
bool child_fork(struct child *child, char *const *command, bool captures_output,
                void (*prepare)(const void *context), const void *context, struct error *error);
/* Returns once the command runs, or has failed to. */
bool child_release(struct child *child, const char *name, struct error *error);
/* Ends a child that is still held. */
void child_cancel(struct child *child);
/* Takes in its output and its end, without blocking. Returns whether anything changed. */
bool child_update(struct child *child, struct buffer *output);
/* Closes its terminal and input, if they are ours. */
void child_close(struct child *child);

/* Clears the signal mask. Every forked process needs that, since exec keeps the mask. */
void child_unblock_signals(void);
