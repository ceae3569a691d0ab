#include "probes/record/threads.h"

#include "probes/record/lock_accounts.h"
#include "probes/record/turns.h"
#include "probes/ring/ring.h"
#include "probes/signals/sample_handler.h"
#include "probes/signals/signal_stacks.h"
#include "probes/signals/timers.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    /* glibc keeps its thread descriptor at the top of the stack's block, in less than this. */
    DESCRIPTOR_BYTES = 8192,
    /* The kernel maps nothing else this near to the main stack. */
    MAIN_STACK_BYTES = 64 << 20,
};

extern void *__libc_stack_end;

static pthread_key_t ending_key;
static _Atomic bool is_prepared;

static void announce(struct thread_slot *slot, bool is_new) {
    struct event start = {EVENT_THREAD_START, .subject = slot->creation_id,
                          .detail = (uintptr_t)slot->routine};
    if (!is_new)
        start.amount = (uint64_t)kernel_cpu_time(timers_clock(slot->tid));
    ring_write_timed(&start, slot->tid, kernel_now());
    timers_start(slot);
}

/* Only a raw system call can block our signal, but new threads and programs inherit the mask. */
static void open_to_samples(struct thread_slot *slot) {
    uint64_t ours = signal_bit(SAMPLE_SIGNAL);
    signal_stacks_install(slot);
    kernel(SYS_rt_sigprocmask, SIG_UNBLOCK, &ours, NULL, sizeof ours);
}

/* The slot's stack bounds are set already. */
static void attach_slot(struct thread_slot *slot, bool is_new) {
    self.stage = THREAD_KNOWN;
    self.slot = slot;
    self.tid = (int32_t)kernel(SYS_gettid);
    pthread_setspecific(ending_key, slot);
    slot->pause_reasons = 0;
    if (!avoids_signals)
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
static void detach_slot(void *value) {
    struct thread_slot *slot = value;
    self.stage = THREAD_ENDED;
    lock_account_abandon();
    if (!state_is_ours())
        return;
    turns_leave();
    slot->tid = 0;
    timers_stop(slot);
    if (state_ring())
        report_end();
    if (signal_stacks_remove(slot)) {
        self.slot = NULL;
        thread_slot_return(slot);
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
    if (!is_prepared || self.in_own_call || self.stage != THREAD_UNKNOWN || !state_ring() ||
        !state_is_ours())
        return;
    self.stage = THREAD_KNOWN;
    struct thread_slot *slot = thread_slot_take();
    if (!slot)
        return;
    sample_handler_reclaim();
    slot->routine = NULL;
    slot->creation_id = 0;
    /* Of another thread's stack we know only that it ends below its descriptor. */
    slot->stack_high = (uintptr_t)pthread_self();
    slot->stack_low = slot->stack_high - MAIN_STACK_BYTES;
    if (cpu_stack_pointer(NULL) >= slot->stack_high)
        set_main_stack(slot);
    attach_slot(slot, false);
}

void threads_prepare(void) {
    is_prepared = pthread_key_create(&ending_key, detach_slot) == 0;
}

struct thread_slot *threads_reserve_slot(void) {
    return is_prepared && image.pid && !probes_disabled ? thread_slot_take() : NULL;
}

void threads_start_all(void) {
    for (struct thread_slot *slot = all_slots; slot; slot = slot->next)
        if (slot->tid)
            announce(slot, false);
    threads_adopt();
}

void threads_begin(struct thread_slot *slot, uintptr_t frame) {
    uintptr_t descriptor = (uintptr_t)pthread_self();
    /* libc's frames above ours are small, but a sanitizer's may come between. */
    slot->stack_high = descriptor - frame < 2048 ? descriptor : frame + 2048;
    slot->stack_low = descriptor + DESCRIPTOR_BYTES - slot->stack_bytes;
    if (probes_disabled || self.stage != THREAD_UNKNOWN) {
        /* The thread called malloc before it got here, and already has a slot. */
        if (self.slot && !probes_disabled) {
            self.slot->stack_low = slot->stack_low;
            self.slot->stack_high = slot->stack_high;
            ring_write(&(struct event){EVENT_THREAD_START, .subject = slot->creation_id,
                                       .detail = (uintptr_t)slot->routine});
        }
        thread_slot_return(slot);
        return;
    }
    attach_slot(slot, true);
}
