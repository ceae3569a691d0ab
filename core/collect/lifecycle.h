/* Makes, resets and frees the session, processes and threads, each with every part's state. */
#pragma once

#include "core/collect/state/thread.h"

struct session *lifecycle_open_session(struct model *model, struct session_listener listener);
void lifecycle_close_session(struct session *session);

/* Returns NULL past the limit. It has no threads yet. */
struct process *lifecycle_add_process(struct session *session, pid_t pid, pid_t own_pid,
                                      const char *name);
/* For a greeting from `pid`: a new process, or a new image. `ring_fd` may be -1, and is not kept.
 */
void lifecycle_join(struct session *session, pid_t pid, struct greeting *greeting, int ring_fd);
/* Reads what is left in the ring, and finds the exit status. The next tick ends the threads. */
void lifecycle_end_process(struct process *process);
void lifecycle_end_if_dead(struct process *process);
/* The caller takes it out of the session's list. */
void lifecycle_free_process(struct process *process);

void lifecycle_end_thread(struct process *process, struct thread *thread, int64_t ended);
/* The caller takes it out of the process's list. */
void lifecycle_free_thread(struct process *process, struct thread *thread);
