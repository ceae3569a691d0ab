#include "probes/thread_slots.h"

#include "probes/capture.h"
#include "probes/ledger.h"
#include "probes/next.h"
#include "probes/signal_stacks.h"
#include "probes/signals.h"
#include "probes/timers.h"

#include <errno.h>
#include <sys/resource.h>

enum {
    /* Go's handlers run here too. Pages never touched cost nothing. */
    SLOT_MAPPING_BYTES = 256 * 1024,
    SLOT_OFFSET = PAGE_BYTES + SIGNAL_STACK_BYTES,
    /* A guard page costs two of the 65,530 mappings that a process may have. */
    MAX_GUARDED_SLOTS = 1024,
    /* glibc keeps its thread descriptor at the top of the stack's block, in less than this. */
    DESCRIPTOR_BYTES = 8192,
    /* The kernel maps nothing else this near to the main stack. */
    MAIN_STACK_BYTES = 64 << 20,
    FREE_LIST_TAG_SHIFT = 48,
};

_Static_assert(SLOT_OFFSET + sizeof(struct thread_slot) <= SLOT_MAPPING_BYTES,
               "no room for a slot");

extern void *__libc_stack_end;

static struct thread_slot *_Atomic all_slots;
static _Atomic uint64_t free_slots; /* A pointer, under a tag that changes at every pop. */
static _Atomic uint64_t slot_count, tickets;
static pthread_key_t ending_key;
static _Atomic bool is_prepared, is_memory_locked;

struct thread_slot *threads_first(void) {
    return all_slots;
}

static struct thread_slot *untagged(uint64_t tagged) {
    return (struct thread_slot *)(tagged & ((UINT64_C(1) << FREE_LIST_TAG_SHIFT) - 1));
}

static uint64_t retagged(uint64_t old, const struct thread_slot *slot) {
    return ((old >> FREE_LIST_TAG_SHIFT) + 1) << FREE_LIST_TAG_SHIFT | (uintptr_t)slot;
}

static struct thread_slot *map_slot(void) {
    char *mapping = kernel_map(NULL, SLOT_MAPPING_BYTES, PROT_NONE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1);
    size_t guard = slot_count++ < MAX_GUARDED_SLOTS ? PAGE_BYTES : 0;
    if (!mapping)
        return NULL;
    if (is_memory_locked)
        kernel(SYS_munlock, mapping, SLOT_MAPPING_BYTES);
    if (!guard)
        kernel(SYS_madvise, mapping, SLOT_MAPPING_BYTES, MADV_NOHUGEPAGE);
    if (kernel(SYS_mprotect, mapping + guard, SLOT_MAPPING_BYTES - guard, PROT_READ | PROT_WRITE) !=
        0) {
        kernel(SYS_munmap, mapping, SLOT_MAPPING_BYTES);
        return NULL;
    }
    struct thread_slot *slot = (struct thread_slot *)(mapping + SLOT_OFFSET);
    slot->timer = NO_TIMER;
    slot->next = all_slots;
    while (!atomic_compare_exchange_weak(&all_slots, &slot->next, slot))
        continue;
    return slot;
}

void threads_unlock_memory(void) {
    is_memory_locked = true;
    for (struct thread_slot *slot = all_slots; slot; slot = slot->next)
        kernel(SYS_munlock, (char *)slot - SLOT_OFFSET, SLOT_MAPPING_BYTES);
}

static struct thread_slot *take_slot(void) {
    uint64_t top = free_slots;
    while (untagged(top) && !atomic_compare_exchange_weak(&free_slots, &top,
                                                          retagged(top, untagged(top)->next_free)))
        continue;
    return untagged(top) ? untagged(top) : map_slot();
}

static void return_slot(struct thread_slot *slot) {
    uint64_t top = free_slots;
    do
        slot->next_free = untagged(top);
    while (!atomic_compare_exchange_weak(&free_slots, &top, retagged(top, slot)));
}

static void announce(struct thread_slot *slot, bool is_new) {
    struct event start = {EVENT_THREAD_START, .subject = slot->ticket,
                          .detail = (uintptr_t)slot->routine};
    if (!is_new)
        start.amount = (uint64_t)kernel_cpu_time(timers_clock(slot->tid));
    ring_write_timed(&start, slot->tid, kernel_now());
    timers_start(slot);
}

/* Only a raw system call blocks our signal, but threads and programs inherit that. */
static void open_to_samples(struct thread_slot *slot) {
    uint64_t ours = signal_bit(SAMPLE_SIGNAL);
    signal_stacks_install(slot);
    kernel(SYS_rt_sigprocmask, SIG_UNBLOCK, &ours, NULL, sizeof ours);
}

/* The slot's stack bounds are set already. */
static void occupy(struct thread_slot *slot, bool is_new) {
    self.life = THREAD_KNOWN;
    self.slot = slot;
    self.tid = (int32_t)kernel(SYS_gettid);
    pthread_setspecific(ending_key, slot);
    slot->hindrances = 0;
    if (signals_are_wanted())
        open_to_samples(slot);
    slot->tid = self.tid;
    if (state_ring())
        announce(slot, is_new);
}

static void report_end(void) {
    char name[16] = "";
    struct event end = {EVENT_THREAD_END,
                        .amount = (uint64_t)kernel_cpu_time(CLOCK_THREAD_CPUTIME_ID),
                        .detail = (uint64_t)kernel_now()};
    kernel(SYS_prctl, PR_GET_NAME, name);
    struct ring_draft draft = ring_begin(&end, sizeof name);
    if (draft.event)
        memcpy(draft.event + 1, name, sizeof name);
    ring_commit(draft);
}

/* Runs as a key's destructor, which is how we see a return, a pthread_exit and a cancellation. */
static void vacate(void *value) {
    struct thread_slot *slot = value;
    self.life = THREAD_ENDED;
    ledger_abandon();
    if (!state_is_ours())
        return;
    slot->tid = 0;
    timers_stop(slot);
    if (state_ring())
        report_end();
    if (signal_stacks_remove(slot)) {
        self.slot = NULL;
        return_slot(slot);
    }
}

static void set_main_stack(struct thread_slot *slot) {
    struct rlimit limit = {0};
    kernel(SYS_getrlimit, RLIMIT_STACK, &limit);
    slot->stack_high = (uintptr_t)__libc_stack_end;
    slot->stack_low =
        slot->stack_high - (limit.rlim_cur < MAIN_STACK_BYTES ? limit.rlim_cur : MAIN_STACK_BYTES);
}

void threads_adopt(void) {
    if (!is_prepared || self.is_busy || self.life != THREAD_UNKNOWN || !state_ring() ||
        !state_is_ours())
        return;
    self.life = THREAD_KNOWN;
    struct thread_slot *slot = take_slot();
    if (!slot)
        return;
    signals_reclaim();
    slot->routine = NULL;
    slot->ticket = 0;
    /* Of another thread's stack we know only that it ends below its descriptor. */
    slot->stack_high = (uintptr_t)pthread_self();
    slot->stack_low = slot->stack_high - MAIN_STACK_BYTES;
    if (cpu_stack_pointer(NULL) >= slot->stack_high)
        set_main_stack(slot);
    occupy(slot, false);
}

void threads_prepare(void) {
    is_prepared = pthread_key_create(&ending_key, vacate) == 0;
}

void threads_start_all(void) {
    for (struct thread_slot *slot = all_slots; slot; slot = slot->next)
        if (slot->tid)
            announce(slot, false);
    threads_adopt();
}

void threads_forked(void) {
    all_slots = self.slot;
    free_slots = 0;
    self.random = 0;
    self.tid = image.pid;
    if (self.slot) {
        self.slot->next = NULL;
        self.slot->tid = self.tid;
        self.slot->timer = NO_TIMER;
        self.slot->ticket = 0;
    }
}

static void begin_thread(struct thread_slot *slot, uintptr_t frame) {
    uintptr_t descriptor = (uintptr_t)pthread_self();
    /* libc's frames above ours are small, but a sanitizer's may come between. */
    slot->stack_high = descriptor - frame < 2048 ? descriptor : frame + 2048;
    slot->stack_low = descriptor + DESCRIPTOR_BYTES - slot->stack_bytes;
    if (muted || self.life != THREAD_UNKNOWN) {
        /* It allocated on its way here, and so was adopted. */
        if (self.slot && !muted) {
            self.slot->stack_low = slot->stack_low;
            self.slot->stack_high = slot->stack_high;
            ring_write(&(struct event){EVENT_THREAD_START, .subject = slot->ticket,
                                       .detail = (uintptr_t)slot->routine});
        }
        return_slot(slot);
        return;
    }
    occupy(slot, true);
}

static void *run_pthread(void *value) {
    struct thread_slot *slot = value;
    void *(*routine)(void *) = slot->routine, *argument = slot->argument;
    begin_thread(slot, (uintptr_t)__builtin_frame_address(0));
    return routine(argument);
}

static int run_c11_thread(void *value) {
    struct thread_slot *slot = value;
    thrd_start_t routine = slot->routine;
    void *argument = slot->argument;
    begin_thread(slot, (uintptr_t)__builtin_frame_address(0));
    return routine(argument);
}

static size_t stack_bytes_of(const pthread_attr_t *attributes) {
    size_t bytes = 0;
    pthread_attr_t defaults;
    if (attributes) {
        pthread_attr_getstacksize(attributes, &bytes);
    } else if (pthread_attr_init(&defaults) == 0) {
        pthread_attr_getstacksize(&defaults, &bytes);
        pthread_attr_destroy(&defaults);
    }
    return bytes;
}

/* Threads get slots while the probes are off too, so that a later start can sample them. */
static struct thread_slot *slot_for_child(void *routine, void *argument,
                                          const pthread_attr_t *attributes) {
    struct thread_slot *slot = is_prepared && image.pid && !muted ? take_slot() : NULL;
    if (!slot)
        return NULL;
    threads_notice();
    slot->routine = routine;
    slot->argument = argument;
    slot->stack_bytes = stack_bytes_of(attributes);
    slot->ticket = ++tickets;
    if (state_probe_is_on(PROBE_THREADS))
        capture_write(&(struct event){EVENT_THREAD_CREATE, .subject = slot->ticket}, NULL);
    return slot;
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument) {
    struct thread_slot *slot = slot_for_child(routine, argument, attributes);
    if (!slot)
        return NEXT(pthread_create)(thread, attributes, routine, argument);
    int result = NEXT(pthread_create)(thread, attributes, run_pthread, slot);
    signals_reclaim();
    if (result != 0)
        return_slot(slot);
    return result;
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
    struct thread_slot *slot = slot_for_child(routine, argument, NULL);
    if (!slot)
        return NEXT(thrd_create)(thread, routine, argument);
    int result = NEXT(thrd_create)(thread, run_c11_thread, slot);
    signals_reclaim();
    if (result != thrd_success)
        return_slot(slot);
    return result;
}
