/* One watched process. An exec gives it a new image, but it stays the same process. */
#pragma once

#include "core/base/numbers.h"
#include "core/collect/holdings.h"
#include "core/collect/regions.h"
#include "core/collect/ring_reader.h"
#include "core/collect/thread.h"
#include "core/symbols/code_map.h"
#include "core/unwind/unwinder.h"

/* What a process did since the last tick. */
struct process_counts {
    int64_t samples, lost, cut, allocated, stalled_disk, ring_bytes;
};

/* The counters in a ring's header, as they were at the last tick. */
struct ring_marks {
    uint64_t lost, lost_frees, skipped;
    uint64_t doubted_until; /* Records before this position may have had their frees lost. */
    int64_t paused_ns, pauses;
    uint64_t meters[RING_MAX_METERS];
};

struct process {
    struct sampler *sampler;
    /* Its id for system calls, in /proc (0: unreadable), to the user, and to itself. */
    pid_t pid, proc_pid, shown_pid, own_pid;
    int pidfd; /* -1 on a kernel without them. */
    clockid_t clock;
    name_id name;
    uint64_t family[2];
    bool has_probes;
    bool has_perf_events; /* It was attached to, and they tell of its code too. */
    enum cpu_sampler cpu_sampler;
    bool wants_other_sampler; /* Before the next tick. */
    int64_t image_since;      /* When its program began, or joined. */
    uint32_t probes, troubles, troubles_told;

    ARRAY(struct thread *) threads, lively;
    struct map by_tid, by_own_tid;
    struct map just_ended; /* Threads that /proc may still list, and when they ended. */
    bool suspects_more_threads;

    struct ring_reader ring;
    struct ring_marks marks;
    uint64_t looked_ahead; /* The ring has been searched for modules up to here. */
    uint32_t spawns_joined, spawns_seen;
    int64_t spawned_at;

    struct code_map code;
    int64_t maps_read_at, maps_miss_at;
    uint64_t missed_address; /* What the maps were last read for. */
    uint32_t maps_epoch;
    uint32_t settled_epoch; /* And since when the ring is known to have been in it: */
    int64_t settled_since;
    ino_t program_inode;

    struct holdings heap, custom[RING_MAX_PROFILES];
    track_id custom_tracks[RING_MAX_PROFILES];
    struct regions regions;
    struct map creations; /* Stacks of threads being made, by ticket. */
    struct map lock_stacks;

    struct process_counts counts;
    struct task_status status;
    int64_t cpu_clock, cpu_at_start, cpu_reported, cpu_of_rows;
    /* While the process's clock less its threads' stays the same, no other thread has run. */
    int64_t cpu_of_threads, cpu_unexplained;
    /* What threads ran before we met them; and what none of them explained at the last tick. */
    int64_t cpu_before_rows, cpu_unseen;
    int64_t unsampled, unseen_waits, swept_at, refreshed_at;
    bool is_refreshing, was_told_no_access;

    bool has_ended, is_retired, says_farewell, was_stopped;
    int64_t ended_at, exited_at; /* As we saw it, and as it said. */
    int exit_status;             /* As wait gives it; -1 where unknown. */
};

static inline bool process_has_live_ring(const struct process *process) {
    return process->ring.header && !(process->troubles & TROUBLES_FINAL);
}

/* Returns NULL past the limit. It has no threads yet. */
struct process *process_add(struct sampler *sampler, pid_t pid, pid_t own_pid, const char *name);
struct process *process_find(const struct sampler *sampler, pid_t pid);
void process_free(struct process *process);

/* Lets go of the ring, the code and all that the image held. */
void process_drop_image(struct process *process);
/* After an exec: the same, and all threads but one have ended. */
void process_exec(struct process *process, const char *name);
/* Releases the heap, mappings and custom keys. */
void process_release_holdings(struct process *process);
bool process_holds_anything(const struct process *process);

/* Finds a thread by the id that it has for itself, adding it if need be. May return NULL. */
struct thread *process_thread(struct process *process, pid_t own_tid, int64_t born,
                              int64_t cpu_clock);
/* Adds the threads that /proc lists and we do not know. */
void process_scan_threads(struct process *process, bool are_old);

bool process_is_alive(const struct process *process);
/* Reads what is left in the ring, and ends the threads. */
void process_end(struct process *process);
/* Such as "exited with status 0". */
void process_describe_end(const struct process *process, struct buffer *words);

/* Unwinds, and counts the sample. */
struct unwind_result process_unwind(struct process *process, const struct unwind_input *input);
/* The one-frame stack that names a lock. */
stack_id process_lock_stack(struct process *process, uint64_t address);
