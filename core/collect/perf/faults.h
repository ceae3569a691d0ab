/* The faults profile: decides which threads are sampled, and credits their samples.
 *
 * When attached, or launched with a list of probes that names it, every thread is sampled from the
 * start and passes that on. Otherwise a thread is sampled only once it has faulted a good deal, so
 * that starting threads and short commands costs nothing more. */
#pragma once

#include "core/collect/perf/fault_events.h"
#include "core/collect/sink/touched_pages.h"

struct fault_sample {
    uint64_t address, page_bytes;
    stack_id stack;
    int64_t time;
    tags_id tags; /* Its span, and the program's own. */
};

/* The latest sample in a CPU's buffer, which stands in for those that the kernel then dropped. */
struct last_fault {
    pid_t pid;
    uint64_t id, address;
    int64_t time;
    struct sample sample;
    bool is_repeated; /* The one before had the same stack. */
};

struct faults {
    struct fault_events events;
    ARRAY(struct last_fault) last;   /* By CPU. */
    bool wants_all, is_watching_all; /* Every thread, and those that it starts. */
};

/* Once the first processes and their threads are known. */
void faults_start(struct session *session);
/* Whether this watch's samples of the thread count. It may have inherited several. */
bool faults_accepts(struct thread *thread, const struct fault_watch *watch, int64_t time);
void faults_add(struct process *process, struct thread *thread, const struct fault_watch *watch,
                struct fault_sample fault, struct last_fault *last);
void faults_add_lost(struct session *session, const struct last_fault *last, int64_t count);
/* `memory` is the process's private memory, resident or swapped out. */
void faults_tick_process(struct process *process, int64_t memory);
void faults_tick(struct session *session);
void faults_close(struct faults *faults);
