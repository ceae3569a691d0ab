/* The probes' state, for the process and for each thread. */
#pragma once

#include "probes/base/kernel.h"
#include "probes/protocol/turn_area.h"

#include <sys/uio.h>

enum { HEAP_FILTER_SIZE = 65536, LOCK_ACCOUNT_COUNT = 1024, LOCK_CALLER_COUNTERS = 2048 };

/* See record/heap_filter.c. */
struct heap_filter {
    _Atomic uint64_t bits[HEAP_FILTER_SIZE / 64];
    _Atomic uint8_t counts[HEAP_FILTER_SIZE];
};

/* See record/lock_accounts.c. */
struct lock_account {
    const void *_Atomic lock;
    _Atomic uint64_t balance;
    _Atomic int64_t since;     /* When it began to count these waiters. */
    _Atomic int64_t active_at; /* When the lock last showed that it has waiters. */
};

/* The state of this process image. It is MADV_WIPEONFORK: the kernel zeroes it in the child of any
 * fork, so a child never writes into its parent's ring. */
struct image {
    _Alignas(MAX_PAGE_BYTES) struct ring_header *_Atomic ring; /* NULL while the probes are off. */
    uint32_t data_bytes, heap_buckets; /* Our own copies: the host can scribble on the header. */
    size_t ring_bytes;
    struct turn_area *turn_area; /* NULL where there was no room for it. */
    uint32_t generation;         /* Counts the rings, those before a fork too. */
    int32_t pid, collector_pid;
    bool has_timers;
    _Atomic uint64_t busy_copiers; /* See ring/chains.c. */
    struct ring_header *mapping;   /* Stays when the probes go off, since a hook may still write. */
    _Alignas(MIN_PAGE_BYTES) struct heap_filter heap_filter;
    struct lock_account lock_accounts[LOCK_ACCOUNT_COUNT]; /* Wiped too: a child has no waiters. */
    /* See record/lock_lives.c. */
    _Atomic int32_t watched_locks;
    _Atomic uint32_t lock_serials, logged_locks;
    _Atomic uint8_t lock_callers[LOCK_CALLER_COUNTERS];
};

enum thread_stage { THREAD_UNKNOWN, THREAD_KNOWN, THREAD_ENDED };

/* See record/thread_clock.h. */
struct clock_state {
    uint64_t counter; /* The processor's, when the clock was last read, */
    int64_t time;     /* and what that gave. */
    int64_t cpu, cpu_due;
};

/* See record/turns.c. */
struct turn_state {
    struct area_thread *thread; /* NULL where the thread has no place in that generation's area. */
    struct area_row *last_row;
    uint64_t *mark_copy;
    int64_t ended_at; /* The last turn; 0 unless the thread has been waiting since. */
    uint32_t generation, depth;
    uint16_t place;
};

/* See record/loops.c. */
struct loop_state {
    const void *queue; /* The mutex of a pool's condition variable. */
    uintptr_t object, frame, former_object, former_frame;
    uintptr_t connection_frame; /* Of the last wait on a connection. */
    uintptr_t blocked_frame;    /* Of the last visit home that could block. */
    uintptr_t follower_frame;   /* Of the outermost wait as a follower. */
    uintptr_t fetch_site, last_lock_site;
    uint32_t strays;           /* Other waits since the last visit home. */
    int32_t connection;        /* One more than the one that it serves. */
    int32_t former_connection; /* The same, when it left its former home. */
    uint32_t visits;           /* Up to the few that matter. */
    uint8_t kind, former_kind;
    bool is_serving;  /* The turn began with input from that connection. */
    bool is_fetching; /* It began just short of a wait for work, which may yet come. */
    bool has_polled;  /* It began with a poll of the connection, and the read is still to come. */
    bool is_outer;    /* The home has been seen to enclose another wait that came and went. */
};

struct thread_state {
    size_t heap_countdown;    /* Bytes until an allocation takes the slow path. */
    size_t heap_rest;         /* And from there to the next sample. */
    uint32_t heap_rate;       /* The rate that the countdown was drawn for; 0 if it is off. */
    uint32_t slow_lock_calls; /* Lock calls left that take the slow path, after contention. */
    struct thread_slot *slot;
    struct lock_account *account;   /* The account that counts this thread as a waiter, */
    int64_t account_since;          /* as long as it has this `since`. */
    int64_t interpreter_wait_began; /* 0 unless it is waiting for an interpreter's lock. */
    uint64_t random;
    int32_t tid;
    uint32_t chain_ns; /* About how long the interpreted frames of its last stack took to copy. */
    uint8_t stage;     /* enum thread_stage */
    bool may_be_vfork_child;
    bool in_own_call; /* Inside a libc call that the probes made. */
    uint64_t mark;    /* union mark */
    struct loop_state loop;
    struct turn_state turns;
    struct clock_state clock;
};

extern struct image image HIDDEN;
extern __thread struct thread_state self
    __attribute__((tls_model("initial-exec"), visibility("hidden")));
/* Set for good once seccomp or syscall user dispatch forbids our system calls: make none. */
extern _Atomic bool probes_disabled HIDDEN;
/* Set under PROFTOP_SAMPLER=perf: no signal handler, signal stack or timer of ours is ever set. */
extern _Atomic bool avoids_signals HIDDEN;
extern _Atomic bool has_sample_handler HIDDEN;

/* These are safe in a signal handler. */

static inline struct ring_header *state_ring(void) {
    return atomic_load_explicit(&image.ring, memory_order_acquire);
}

static inline bool state_probe_is_on(enum probe probe) {
    struct ring_header *ring = state_ring();
    return ring && (atomic_load_explicit(&ring->settings.probes, memory_order_relaxed) & probe);
}

static inline void state_report(enum failure failure) {
    struct ring_header *ring = state_ring();
    if (ring && !(ring->failures & failure))
        ring->failures |= failure;
}

/* Has the kernel copy our own memory, up to the first page that cannot be read. Returns the bytes,
 * or a negated error. Through this thread, since the process's first one may have left. */
static inline long state_read_memory(void *to, const void *from, size_t size) {
    struct iovec local = {to, size}, remote = {(void *)from, size};
    return kernel(SYS_process_vm_readv, self.tid ? self.tid : image.pid, &local, 1, &remote, 1, 0);
}

/* False in a child of vfork, which shares our memory, and where no fork handler has run. */
static inline bool state_is_ours(void) {
    return !probes_disabled && image.pid && image.pid == kernel(SYS_getpid);
}
