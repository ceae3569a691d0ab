/* The probes' state, for the process and for each thread. */
#pragma once

#include "probes/kernel.h"

#include <sys/uio.h>

enum { HEAP_FILTER_SIZE = 65536, LEDGER_COUNT = 1024 };

/* See ledger.c. */
struct ledger {
    const void *_Atomic lock;
    _Atomic uint64_t account;
    _Atomic int64_t since;    /* When it began to count these waiters. */
    _Atomic int64_t alive_at; /* When they last gave a sign of life. */
};

/* The kernel zeroes this in every child of a fork, however the fork was made, so a child never
 * writes into its parent's ring. */
struct image {
    _Alignas(PAGE_BYTES) struct ring_header *_Atomic ring; /* NULL while the probes are off. */
    uint32_t data_bytes, heap_buckets; /* Our own copies: the host can scribble on the header. */
    int32_t pid, collector_pid;
    bool has_timers;
    struct ring_header *mapping; /* Stays when the probes go off, since a hook may still write. */
    /* Sampled blocks for each value of some address bits, so that most frees look no further. */
    _Alignas(PAGE_BYTES) _Atomic uint8_t heap_filter[HEAP_FILTER_SIZE];
    struct ledger ledgers[LEDGER_COUNT]; /* The threads that they count are not in a child. */
};

enum thread_life { THREAD_UNKNOWN, THREAD_KNOWN, THREAD_ENDED };

struct local {
    size_t heap_countdown; /* Bytes until the next look at an allocation. */
    size_t heap_rest;      /* And from there to the next sample. */
    uint32_t heap_rate;    /* What the countdown was drawn for; 0: it only marks time. */
    uint32_t wariness;     /* Lock calls left that take the slow path, after contention. */
    struct thread_slot *slot;
    struct ledger *ledger; /* The one that counts this thread as a waiter, */
    int64_t ledger_since;  /* as long as it has this `since`. */
    uint64_t random;
    int32_t tid;
    uint8_t life; /* enum thread_life */
    bool is_busy; /* Inside libc on the probes' own behalf. */
};

extern struct image image __attribute__((visibility("hidden")));
extern __thread struct local self __attribute__((tls_model("initial-exec"), visibility("hidden")));
/* Set for good once a seccomp filter or syscall user dispatch forbids what we do: then no system
 * call may be ours. */
extern _Atomic bool muted __attribute__((visibility("hidden")));

/* These are safe in a signal handler. */

static inline struct ring_header *state_ring(void) {
    return atomic_load_explicit(&image.ring, memory_order_acquire);
}

static inline bool state_probe_is_on(enum probe probe) {
    struct ring_header *ring = state_ring();
    return ring && (atomic_load_explicit(&ring->settings.probes, memory_order_relaxed) & probe);
}

static inline void state_report(enum trouble trouble) {
    struct ring_header *ring = state_ring();
    if (ring && !(ring->troubles & trouble))
        ring->troubles |= trouble;
}

/* Has the kernel copy our own memory, up to the first page that cannot be read. Returns the bytes,
 * or a negated error. Through this thread, since the process's first one may have left. */
static inline long state_read_memory(void *to, const void *from, size_t size) {
    struct iovec local = {to, size}, remote = {(void *)from, size};
    return kernel(SYS_process_vm_readv, self.tid ? self.tid : image.pid, &local, 1, &remote, 1, 0);
}

/* False in a child of vfork, which shares our memory, and in one that we were not told of. */
static inline bool state_is_ours(void) {
    return !muted && image.pid && image.pid == kernel(SYS_getpid);
}
