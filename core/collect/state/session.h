/* One run of the collector: its clock, its settings and the table of watched processes.
 *
 * The session, each process and each thread point to one struct for each part that keeps state on
 * them. That struct is defined in the part's own folder, and only that folder writes it, but for
 * lifecycle.c, which makes, resets and frees them all. */
#pragma once

#include "core/base/clock.h"
#include "core/symbols/binaries.h"
#include "probes/protocol/collector_protocol.h"

#define TICK_INTERVAL (250 * MILLISECOND)

struct process;
struct thread;

struct settings {
    uint32_t hz, probes, heap_rate;
    bool heap_rate_adapts;
};

/* How a source reports what concerns other sources. See lifecycle.h and sampler_choice.h. */
struct session_hooks {
    /* `born` is when it began, or for an older thread when we came; `cpu_clock` is its CPU time at
     * that moment. Returns NULL past the limit. */
    struct thread *(*add_thread)(struct process *process, pid_t tid, pid_t own_tid, int64_t born,
                                 int64_t cpu_clock);
    void (*end_thread)(struct process *process, struct thread *thread, int64_t ended);
    struct process *(*fork)(const struct process *parent, pid_t pid);
    void (*exec)(struct process *process, const char *name, int64_t time);
    bool (*read_modules_ahead)(struct process *process, uint32_t epoch, bool from_tail);
    void (*timer_sampled)(struct process *process, struct thread *thread, size_t stack_bytes,
                          bool found_lockstep);
    void (*perf_sampled)(struct process *process, struct thread *thread, bool is_whole,
                         bool is_too_deep);
    void (*perf_lost)(struct process *process);
    void (*opened)(struct process *process, uint64_t fd, uint64_t stamp, struct task task,
                   stack_id stack);
};

/* What the server is told: each image that joins or is attached to, each buffer to wait on, and
 * each process that ends. */
struct session_listener {
    void (*on_process)(void *context, struct process *process);
    void (*on_perf_buffer)(int fd);
    void *context;
    void (*on_end)(void *context, const struct process *process); /* May be NULL. */
};

struct session {
    struct model *model;
    struct binaries binaries;
    struct settings settings;
    int64_t origin; /* The clock at the model's time 0. */
    int64_t now, kernel_tick;
    int64_t ticks_in_batch; /* The length of the one being closed, in TICK_INTERVALs. */
    uint64_t random;
    bool is_perf_user_only; /* The kernel keeps its own time out of perf events. Set by perf/. */
    size_t perf_cpus;       /* Those that have a buffer. Set by perf/. */

    ARRAY(struct process *) processes;
    struct map by_pid;
    size_t thread_count;
    struct map host_names; /* Those from session_name, to count them. */

    const struct session_hooks *hooks;
    struct session_listener listener;
    struct sink *sink;
    struct spawns *spawns;
    struct perf_events *perf;
    struct faults *faults;
    struct poller *poller;
    struct descriptors *descriptors;
    struct targets *targets;
    struct survey *survey;
    struct limits *limits;
    struct interpreters *interpreters;
};

/* Interns a name of the host's choosing, of which there may be no end; "[other]" past the limit. */
name_id session_name(struct session *session, const char *text);
/* Copies `settings` into the model, for viewers. */
void session_publish_settings(struct session *session);

static inline int64_t session_period_ns(const struct session *session) {
    return SECOND / session->settings.hz;
}

static inline int64_t session_model_time(const struct session *session, int64_t clock) {
    return (clock - session->origin) / MILLISECOND;
}
