/* The protocol between the probes, in the host, and the collector. Both come from one build, so it
 * is no public interface. Either side may find garbage here, and must not be harmed by it.
 *
 * A process connects to the join socket and sends one `struct greeting`: a request, which gets a
 * `struct reply`, or a join, which passes a sealed memfd: its ring. The ring has many writers (the
 * host's threads and signal handlers) and one reader. Its memory ordering:
 * 1. A writer loads `tail` (acquire), and reserves space by a compare-and-swap of `head`.
 * 2. It fills the record, then stores the sealed `stamp` (release).
 * 3. The reader loads the stamp (acquire). If it is sealed, the whole record is visible.
 * 4. Done with the record, the reader stores `tail` (release), so that the space can be reused.
 * Names in the header are written before the count that covers them, and the text of an error
 * before its state word; those stores and loads are sequentially consistent. */
#pragma once

#include "probes/protocol/chain.h"
#include "probes/protocol/interpreter_lock.h"
#include "probes/protocol/lock_table.h"
#include "probes/protocol/opener_table.h"
#include "probes/protocol/processor.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define RING_MAGIC UINT64_C(0x0002706f74666f72)

enum {
    HZ_DEFAULT = 99,
    HZ_MAX = 1000,
    HEAP_RATE_DEFAULT = 512 * 1024,
    HEAP_RATE_MAX = 1 << 30,
    HISTORY_MIB_DEFAULT = 32,
    HISTORY_MIB_MAX = 1024,
};

enum probe {
    PROBE_CPU = 1,
    PROBE_OFFCPU = 2,
    PROBE_HEAP = 4,
    PROBE_MMAP = 8,
    PROBE_LOCKS = 16,
    PROBE_THREADS = 32,
    /* 64 is unused, since programs may rely on proftop_set_probes refusing it. */
    PROBE_TURNS = 128,
    PROBE_FDS = 256,
    PROBE_FAULTS = 512, /* Only the collector acts on it. */
    /* Version 0.1.0 knows only the first, and refuses a list with any other name. */
    PROBES_FIRST = 63,
    PROBES_LATER = PROBE_TURNS | PROBE_FDS | PROBE_FAULTS,
    PROBES_ALL = PROBES_FIRST | PROBES_LATER,
};

/* Those before "all" are the probes' own names; the rest name them by their profiles. */
static const struct {
    char name[14];
    uint16_t probes;
} probe_names[] = {
    {"cpu", PROBE_CPU},
    {"offcpu", PROBE_OFFCPU},
    {"heap", PROBE_HEAP},
    {"mmap", PROBE_MMAP},
    {"locks", PROBE_LOCKS},
    {"threads", PROBE_THREADS},
    {"turns", PROBE_TURNS},
    {"fds", PROBE_FDS},
    {"faults", PROBE_FAULTS},
    {"all", PROBES_ALL},
    {"none", 0},
    {"wall", PROBE_CPU | PROBE_OFFCPU},
    {"allocs", PROBE_HEAP},
    {"block", PROBE_LOCKS},
    {"mutex", PROBE_LOCKS},
    {"threadcreate", PROBE_THREADS},
};

#define PROBE_CHOICES \
    "all, none, or a list from cpu,offcpu,heap,mmap,locks,threads,turns,fds,faults"

static inline bool probes_parse(const char *list, uint32_t *probes) {
    uint32_t chosen = 0;
    do {
        size_t length = strcspn(list, ","), i = 0, count = sizeof probe_names / sizeof *probe_names;
        while (i < count && (strlen(probe_names[i].name) != length ||
                             memcmp(probe_names[i].name, list, length) != 0))
            i++;
        if (i == count)
            return false;
        chosen |= probe_names[i].probes;
        list += length;
    } while (*list++);
    *probes = chosen;
    return true;
}

struct probe_list {
    char text[64];
};

/* As probes_parse reads it. */
static inline struct probe_list probes_spell(uint32_t probes) {
    struct probe_list list = {"none"};
    size_t length = 0;
    for (size_t i = 0; probe_names[i].probes != PROBES_ALL; i++) {
        if (!(probes & probe_names[i].probes))
            continue;
        if (length)
            list.text[length++] = ',';
        memcpy(list.text + length, probe_names[i].name, strlen(probe_names[i].name) + 1);
        length += strlen(probe_names[i].name);
    }
    return list;
}

/* How CPU samples are taken. */
enum cpu_sampler { SAMPLER_AUTO, SAMPLER_TIMER, SAMPLER_PERF, SAMPLER_COUNT };

static const char sampler_names[SAMPLER_COUNT][6] = {"auto", "timer", "perf"};

#define SAMPLER_CHOICES "auto, timer or perf"

static inline bool sampler_parse(const char *name, uint32_t *sampler) {
    for (uint32_t i = 0; i < SAMPLER_COUNT; i++)
        if (strcmp(name, sampler_names[i]) == 0) {
            *sampler = i;
            return true;
        }
    return false;
}

/* Why something is missing from a process's profiles. */
enum failure {
    FAILURE_NO_RING = 1,
    FAILURE_SECCOMP = 2,
    FAILURE_SIGNAL_BLOCKED = 4,
    FAILURE_OWN_SIGNAL_STACK = 8,
    FAILURE_NO_TIMER = 16,
    FAILURE_OWN_ALLOCATOR = 32,
    FAILURE_HEAP_TABLE_FULL = 64,
    FAILURE_DISPATCH = 128,
    FAILURE_SILENT_COLLECTOR = 256,
    FAILURE_CROWDED_JOIN = 512,
    FAILURE_UNSEEN_ALLOCATIONS = 1 << 14,
    FAILURES_OF_HEAP = FAILURE_OWN_ALLOCATOR | FAILURE_HEAP_TABLE_FULL | FAILURE_UNSEEN_ALLOCATIONS,
    FAILURES_OF_TIMERS = FAILURE_SIGNAL_BLOCKED | FAILURE_OWN_SIGNAL_STACK | FAILURE_NO_TIMER,
    /* Those after which the probes write nothing. */
    FAILURES_FINAL = FAILURE_NO_RING | FAILURE_SECCOMP | FAILURE_DISPATCH |
                     FAILURE_SILENT_COLLECTOR | FAILURE_CROWDED_JOIN,
};

enum {
    RING_NAME_BYTES = 64,
    RING_MAX_PROFILES = 64,
    RING_MAX_METERS = 64,
    RING_PERF_THREADS = 256
};

enum greeting_kind {
    GREETING_JOIN,
    GREETING_WRITE,
    GREETING_COUNT,
    GREETING_BEGIN,
    GREETING_END,
    GREETING_TIMED
};

/* The one message that a process sends. A join comes with the ring's descriptor, and a timed
 * profile with the one to write to. */
struct greeting {
    uint64_t magic;
    uint32_t kind;
    int32_t pid; /* As the process sees it. */
    /* A secret that forks inherit, to prove descent after their parent has gone. */
    uint64_t lineage[2];
    union {
        struct {
            int32_t parent;
            uint32_t failures;
            uint32_t is_late; /* The program had been running before it started the probes. */
            uint32_t data_bytes, heap_buckets;
            uint32_t sampler, is_descendant;
            int64_t time;
            char name[16];
            uint32_t generation; /* See union mark. */
        } join;
        struct {
            uint32_t format, milliseconds;
            char profile[RING_NAME_BYTES];
        } request;
    };
};

enum request_format {
    FORMAT_PPROF,
    FORMAT_FOLDED,
    FORMAT_TEXT,
    FORMAT_SVG,
    FORMAT_D3,
    FORMAT_RECORDING
};

static const char format_extensions[][9] = {".pb.gz", ".folded", ".txt",
                                            ".svg",   ".json",   ".proftop"};

/* The answer to a request: for a write, `amount` bytes follow. */
struct reply {
    uint64_t is_done, amount;
};

/* A process that cannot reach the join socket uses the viewers' one, from an abstract address that
 * starts with this, and waits for the collector to send it back. */
#define JOINER_MARK "proftop-joiner"

/* The descriptors that a collector starts with. */
enum { VIEWERS_FD = 3, JOINERS_FD = 4 };

struct ring_settings {
    _Atomic uint32_t hz, probes, heap_rate, heap_rate_adapts;
};

enum exit_ack { EXIT_ACK_NONE, EXIT_ACK_AWAITED, EXIT_ACK_SENT };

struct ring_meter {
    char name[RING_NAME_BYTES];
    _Atomic uint64_t is_counter, value; /* A gauge's value is the bits of a double. */
};

/* The shared memory is this header, then the records, then the heap and opener tables, and then,
 * where limits allow it, the turn area. */
struct ring_header {
    uint64_t magic;
    struct ring_settings settings;
    struct interpreter_lock interpreter_lock;

    _Atomic uint32_t heartbeat;
    _Atomic uint32_t storm_count; /* Processes that share the collector's budget for storms. */
    _Atomic uint32_t wants_exit_wait, exit_ack;
    /* Under "perf": the collector has opened its events, or failed to. */
    _Atomic uint32_t is_sampled;
    _Atomic uint32_t failures;
    _Atomic uint32_t unloads_begun, unloads_done; /* Calls of dlclose. */
    _Atomic uint32_t spawns;                      /* Children started, which should join. */
    _Atomic uint32_t profile_count, meter_count;
    /* Places taken in the turn area, which need not be touched while there are none. */
    _Atomic uint32_t turn_claims;
    /* Set by a collector that has stopped looking at turns. The next one clears it and wakes it. */
    _Atomic uint32_t wants_turn_wakeup;
    _Atomic int64_t pauses, paused_ns, paused_since;
    struct chain_orders chains;

    _Alignas(64) _Atomic uint64_t head; /* Where the probes reserve next; it only grows. */
    _Atomic uint64_t lost, lost_frees;
    _Atomic uint32_t tracked_blocks;
    _Alignas(64) _Atomic uint64_t tail; /* Where the collector reads next. */
    _Atomic uint32_t wakeup_sent;

    /* Threads whose timers stand by, because the collector samples them with perf events. */
    _Atomic int32_t perf_threads[RING_PERF_THREADS];
    char exit_complaint[256];
    char profiles[RING_MAX_PROFILES][RING_NAME_BYTES];
    struct ring_meter meters[RING_MAX_METERS];
    _Alignas(64) struct lock_table locks;
};

static inline _Atomic int32_t *ring_perf_thread(struct ring_header *header, int32_t tid) {
    return &header->perf_threads[(uint32_t)tid % RING_PERF_THREADS];
}

enum { RING_HEADER_BYTES = 49152, RING_ALIGNMENT = 64 };

_Static_assert(sizeof(struct ring_header) <= RING_HEADER_BYTES, "the header outgrew its pages");

/* The collector moves the head of an empty ring on to the next lap, so that only the first few
 * pages are touched. It sets this bit in the same compare-and-swap, then moves the tail and clears
 * the bit. While it is set, a writer rounds the tail up to the next lap. */
enum { RING_REWOUND = 1 };

static inline uint64_t ring_next_lap(uint64_t position, uint64_t data_bytes) {
    return (position + data_bytes - 1) & ~(data_bytes - 1);
}

enum event_type {
    EVENT_PADDING,
    EVENT_CPU,           /* amount: the thread's CPU clock */
    EVENT_THREAD_CREATE, /* subject: a creation id */
    EVENT_THREAD_START,  /* subject: that id; amount: CPU clock; detail: the start routine;
                            payload: the time */
    EVENT_THREAD_END,    /* amount: CPU clock; detail: the time; payload: the name */
    EVENT_ALLOC,         /* subject: address; amount: size; detail: the rate that it was drawn at */
    EVENT_FREE,          /* subject: address */
    EVENT_MAP,           /* subject: address; amount: size; detail: the caller */
    EVENT_UNMAP,         /* subject: address; amount: size */
    EVENT_PROTECT,       /* the same */
    EVENT_WAIT,          /* subject: a lock's id; amount: time; detail: see ring_wait_weight */
    EVENT_HOLD,          /* the same, for the time that others waited */
    EVENT_MODULE,        /* subject: address; amount: size; detail: file offset; ring_module */
    EVENT_CUSTOM_ADD,    /* subject: key; amount: frames to skip; detail: profile */
    EVENT_CUSTOM_REMOVE, /* subject: key; detail: profile */
    EVENT_EXIT,          /* subject: the process's CPU clock; amount: the thread's; detail: status;
                            payload: the time */
    EVENT_STOP,
    EVENT_TURN, /* A long turn or span. subject: the last serial within it, above its own; amount:
                   its length; detail: its CPU time; payload: when it began */
    EVENT_LOCK_ORIGIN, /* subject: a lock's id; amount, detail: the two parts of its origin;
                          the stack, if any, is its first waiter's */
    EVENT_OPEN,        /* subject: the stamp; amount: the descriptor; detail: the caller */
    EVENT_CODE,        /* subject: its hash, or 0 for a failed copy; payload: a chain_code */
    EVENT_TYPE_COUNT,
};

enum event_flag {
    EVENT_HAS_STACK = 1,    /* The payload is a ring_stack. */
    EVENT_YOUNG = 2,        /* CPU: the timer fires at every kernel tick. */
    EVENT_UNTRACKED = 4,    /* ALLOC: its free will not be seen. */
    EVENT_RESERVED = 8,     /* MAP, PROTECT: the pages cannot be touched. */
    EVENT_MOVED = 16,       /* UNMAP, MAP: the two halves of an mremap. */
    EVENT_ON_LOCK = 32,     /* WAIT, HOLD: for a mutex or rwlock. */
    EVENT_PERMANENT = 64,   /* MODULE: loaded with the program, so never unloaded. */
    EVENT_SEGMENT = 0x1000, /* MAP, UNMAP: all of a System V segment; no size is given. */
    /* WAIT: what else it was for. With EVENT_ON_LOCK, a futex that is used as a lock. */
    EVENT_ON_SEMAPHORE = 0x2000,
    EVENT_ON_BARRIER = 0x4000,
    EVENT_ON_FUTEX = 0x8000,
    EVENT_SPAN = 4096,     /* TURN: it is a span, */
    EVENT_NESTED = 8192,   /* inside another. */
    EVENT_CUT_OFF = 16384, /* TURN: its thread is ending. */
};

/* An event's epoch counts the dlclose calls so far. Within one, an address names the same code. */
#define EPOCH_UNSTABLE UINT32_MAX

/* Records start on RING_ALIGNMENT and never wrap round the end. */
struct ring_event {
    _Atomic uint64_t stamp;
    uint32_t size;
    uint16_t type, flags;
    int32_t tid;
    uint32_t epoch;
    uint64_t subject, amount, detail;
    uint64_t mark; /* The writer's; see turn_area.h. */
};

/* A stamp encodes the record's position, so a record from an earlier lap is never taken for it. Its
 * low bits are zero until the record is complete, and then hold its seal. */
enum { RING_SEAL_BITS = 20 };

static inline uint64_t ring_stamp(uint64_t position) {
    return (position / RING_ALIGNMENT ^ UINT64_C(0xa5c3e1f00f1)) << RING_SEAL_BITS;
}

/* A checksum of the fields, so that a stray write cannot turn one event into another. */
static inline uint64_t ring_seal(const struct ring_event *event) {
    const uint64_t words[] = {event->size | (uint64_t)event->type << 32 |
                                  (uint64_t)event->flags << 48,
                              (uint32_t)event->tid | (uint64_t)event->epoch << 32,
                              event->subject,
                              event->amount,
                              event->detail,
                              event->mark};
    uint64_t sum = 0;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        sum = ((sum ^ sum >> 32) + words[i]) * 0x9e3779b97f4a7c15u;
    return sum >> (64 - RING_SEAL_BITS) | 1;
}

struct ring_stack {
    uint64_t registers[RING_REGISTERS];
    uint64_t start;
    uint32_t size;
    register_set known_registers;
    char thread_name[16];
    struct chain_header chain;
    uint8_t bytes[]; /* The chain's links, then the copy of the stack. */
};

enum { BUILD_ID_MAX_BYTES = 39 };

struct ring_module {
    uint8_t build_id_size, build_id[BUILD_ID_MAX_BYTES];
    char path[];
};

/* A wait shorter than the threshold is recorded with a chance in proportion to its length. */
static inline double ring_wait_weight(uint64_t nanoseconds, uint64_t threshold) {
    return nanoseconds && nanoseconds < threshold ? (double)threshold / (double)nanoseconds : 1;
}

/* The heap table holds the sampled blocks that are still allocated, each in one of two buckets. */
enum { HEAP_BUCKET_SLOTS = 8 };

struct heap_bucket {
    _Atomic uint64_t addresses[HEAP_BUCKET_SLOTS];
};

static inline uint32_t heap_bucket_of(uint64_t address, unsigned choice, uint32_t buckets) {
    uint64_t hash =
        (address ^ address >> 23) * (choice ? 0xc2b2ae3d27d4eb4fu : 0x9e3779b97f4a7c15u);
    return (uint32_t)(hash >> 36) & (buckets - 1);
}

/* Finds the slot of `address` that holds `wanted`: the address itself, or 0 for a free one. */
static inline _Atomic uint64_t *heap_table_find(struct heap_bucket *table, uint32_t buckets,
                                                uint64_t address, uint64_t wanted) {
    for (unsigned choice = 0; choice < 2; choice++) {
        _Atomic uint64_t *slots = table[heap_bucket_of(address, choice, buckets)].addresses;
        for (unsigned i = 0; i < HEAP_BUCKET_SLOTS; i++)
            if (atomic_load_explicit(&slots[i], memory_order_relaxed) == wanted)
                return &slots[i];
    }
    return NULL;
}

static inline size_t ring_file_bytes(uint32_t data_bytes, uint32_t heap_buckets) {
    return RING_HEADER_BYTES + (size_t)data_bytes + heap_buckets * sizeof(struct heap_bucket) +
           OPENER_TABLE_BYTES;
}

static inline struct opener_table *ring_opener_table(struct ring_header *header,
                                                     uint32_t data_bytes, uint32_t heap_buckets) {
    return (struct opener_table *)((char *)header + ring_file_bytes(data_bytes, heap_buckets) -
                                   OPENER_TABLE_BYTES);
}
