#include "probes/record/openers.h"

#include "probes/libc/real.h"
#include "probes/record/site_key.h"
#include "probes/ring/capture.h"
#include "probes/ring/chains.h"

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

enum {
    /* What may be spent at once. Repeats get little, or each short command would pay for many. */
    NEW_SITES_BURST = 1024,
    REPEATS_BURST = 64,
    UNIT_NS = 4000, /* See OPENER_UNIT_BYTES. */
    PLACES_PER_SITE = 8,
    INHERITED_DESCRIPTORS = 4096,
};

/* The child of a fork has no access to its parent's ring, so the first sites are kept here too. */
SPARSE static _Atomic uint32_t inheritable_sites[INHERITED_DESCRIPTORS];
static _Atomic uint32_t extent; /* Our own copy, which a child inherits. */

static struct opener_table *table_of(struct ring_header *ring) {
    return ring_opener_table(ring, image.data_bytes, image.heap_buckets);
}

/* Takes a system call only from a vfork to the parent's next hook. */
static bool is_vfork_child(void) {
    if (LIKELY(!self.may_be_vfork_child))
        return false;
    self.may_be_vfork_child = !state_is_ours();
    return self.may_be_vfork_child;
}

static void raise_to(_Atomic uint32_t *value, uint32_t least) {
    for (uint32_t seen = LOAD(*value);
         seen < least && !atomic_compare_exchange_weak(value, &seen, least);)
        continue;
}

/* Only the thread that holds a number writes its stamp, so this need not be one atomic step. */
static uint64_t set_site(struct opener_table *table, uint32_t fd, uint32_t site) {
    uint64_t stamp = opener_next_stamp(LOAD(table->stamps[fd]), site);
    STORE(table->stamps[fd], stamp);
    raise_to(&table->extent, fd + 1);
    return stamp;
}

static uint32_t site_of(uint64_t key) {
    return (uint32_t)(key * 0xc2b2ae3d27d4eb4fu >> 32) | 1;
}

/* The place that holds the site, or else the one for it to take. */
static _Atomic uint32_t *place_of(struct opener_table *table, uint32_t site) {
    _Atomic uint32_t *places =
        &table->known_sites[(site >> 1) % (OPENER_KNOWN_SITES - PLACES_PER_SITE)];
    for (unsigned i = 0; i < PLACES_PER_SITE; i++)
        if (LOAD(places[i]) == site || !LOAD(places[i]))
            return &places[i];
    return &places[LOAD(table->spent[OPENER_NEW_SITES]) % PLACES_PER_SITE];
}

static void record(struct opener_table *table, uint32_t fd, struct call_site from) {
    uint64_t chain_key;
    bool has_key = chains_site_key(&chain_key);
    uint32_t site = site_of(site_key(from.frame) + chain_key + (uintptr_t)from.caller);
    _Atomic uint32_t *place = place_of(table, site);
    enum opener_budget budget = LOAD(*place) == site ? OPENER_REPEATS : OPENER_NEW_SITES;
    bool has_stack = has_key && LOAD(table->spent[budget]) <
                                    (budget == OPENER_REPEATS ? REPEATS_BURST : NEW_SITES_BURST);
    /* With too many new sites or no key, the caller alone stands for the site, with no stack. */
    if (!has_key || (!has_stack && budget == OPENER_NEW_SITES)) {
        site = site_of((uintptr_t)from.caller);
        place = place_of(table, site);
    }
    if (fd < INHERITED_DESCRIPTORS)
        STORE(inheritable_sites[fd], site);
    raise_to(&extent, fd + 1);
    struct event event = {EVENT_OPEN, 0, set_site(table, fd, site), fd, (uintptr_t)from.caller};
    if (!has_stack && LOAD(*place) == site)
        return;
    size_t bytes = has_stack ? capture_write(&event, NULL) : ring_write(&event);
    if (has_stack)
        table->spent[budget] += 1 + (uint32_t)(bytes / OPENER_UNIT_BYTES);
    /* Imports make many new sites, which must not leave the program's own without a stack. */
    if (has_stack && budget == OPENER_REPEATS && self.chain_ns)
        table->spent[budget] += self.chain_ns / UNIT_NS;
    /* A site whose stack did not fit into the ring is still new. */
    if (has_stack ? bytes > sizeof(struct ring_event) : bytes > 0)
        STORE(*place, site);
}

int openers_note(int fd, struct call_site from) {
    struct ring_header *ring = state_ring();
    if (!ring || !(LOAD(ring->settings.probes) & PROBE_FDS) || self.in_own_call)
        openers_forget(fd);
    else if ((unsigned)fd < OPENER_MAX_DESCRIPTORS && !is_vfork_child())
        record(table_of(ring), (uint32_t)fd, from);
    return fd;
}

/* A library that stands in for libc's function may use a pointer to anything, or to nothing, so
 * the kernel reads what it points to. Returns -1 where that fails. */
static int first_word(const void *handle) {
    int word = -1;
    if (state_ring())
        state_read_memory(&word, handle, sizeof word);
    return word;
}

int openers_descriptor_of_stream(FILE *stream, const void *function) {
    enum { STREAM_MAGIC = 0xfbad }; /* The upper half of the first word of glibc's FILE. */
    if (!stream || (!code_range_holds(real_libc_code, function) &&
                    (unsigned)first_word(stream) >> 16 != STREAM_MAGIC))
        return -1;
    int saved_errno = errno, fd = fileno_unlocked(stream); /* A stream in memory has none. */
    errno = saved_errno;
    return fd;
}

/* glibc's DIR begins with its descriptor. */
int openers_descriptor_of_folder(DIR *folder, const void *function) {
    return !folder                                      ? -1
           : code_range_holds(real_libc_code, function) ? dirfd(folder)
                                                        : first_word(folder);
}

FILE *openers_note_stream(FILE *stream, const void *function, struct call_site from) {
    openers_note(openers_descriptor_of_stream(stream, function), from);
    return stream;
}

void openers_note_own(int fd) {
    struct ring_header *ring = state_ring();
    if (!ring || (unsigned)fd >= OPENER_MAX_DESCRIPTORS)
        return;
    raise_to(&extent, (uint32_t)fd + 1);
    set_site(table_of(ring), (uint32_t)fd, OPENER_PROBES);
}

void openers_forget(int fd) {
    if ((unsigned)fd >= LOAD(extent) || is_vfork_child())
        return;
    struct ring_header *ring = state_ring();
    if (fd < INHERITED_DESCRIPTORS)
        STORE(inheritable_sites[fd], OPENER_NO_SITE);
    if (ring && opener_site(LOAD(table_of(ring)->stamps[fd])))
        set_site(table_of(ring), (uint32_t)fd, OPENER_NO_SITE);
}

void openers_forget_range(unsigned first, unsigned last) {
    if (is_vfork_child())
        return;
    for (unsigned fd = first; fd <= last && fd < LOAD(extent); fd++)
        openers_forget((int)fd);
}

void openers_before_raw_call(long number, const long *arguments) {
    if (number == SYS_close)
        openers_forget((int)arguments[0]);
    else if (number == SYS_close_range && !(unsigned)arguments[2])
        openers_forget_range((unsigned)arguments[0], (unsigned)arguments[1]);
}

/* Libraries make these calls raw because libc has, or once had, no function for them. */
void openers_after_raw_call(long number, const long *arguments, long result,
                            struct call_site from) {
    switch (number) {
    case LEGACY_CALL(dup2):
    case SYS_dup3:
        if (result != (int)arguments[0])
            openers_note((int)result, from);
        break;
    case LEGACY_CALL(open):
    case SYS_openat:
    case SYS_openat2:
    case SYS_socket:
    case SYS_accept:
    case SYS_accept4:
    case SYS_dup:
    case SYS_eventfd2:
    case SYS_epoll_create1:
    case SYS_timerfd_create:
    case SYS_inotify_init1:
    case SYS_memfd_create:
    case SYS_pidfd_open:
    case SYS_pidfd_getfd:
    case SYS_io_uring_setup:
    case SYS_perf_event_open:
    case SYS_userfaultfd:
        openers_note((int)result, from);
        break;
    default:
        break;
    }
}

void openers_announce(void) {
    struct ring_header *ring = state_ring();
    for (uint32_t fd = 0; ring && fd < extent && fd < INHERITED_DESCRIPTORS; fd++)
        if (LOAD(inheritable_sites[fd]))
            set_site(table_of(ring), fd, LOAD(inheritable_sites[fd]));
}
