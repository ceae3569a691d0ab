#include "core/collect/perf/fault_events.h"

#include "core/collect/interpreter/interpreter.h"
#include "core/collect/kernel/descriptor_budget.h"
#include "core/collect/perf/records.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
    /* For all threads together. A sample costs the host and us about 5 us each. A period is changed
       only where it gives twice or half of its share. */
    SAMPLES_PER_TICK = 80,
    LEAST_SHARE = 4,
    MAX_PERIOD = 1 << 20,
    /* A loop is sampled at the same few places if some of its rounds make nearly a multiple of the
       period. So that is a prime drawn by chance, and after this many samples another one. Each CPU
       adds to the cost of a change, and loses the period that it had under way. */
    SAMPLES_PER_PERIOD = 128,
    SAMPLES_PER_PERIOD_AND_CPU = 16,
    /* Shorter periods have no other prime near them. */
    LEAST_REDRAWN_PERIOD = 13,
    ALL_BUFFERS_BYTES = 4 << 20,
    MAX_BUFFER_BYTES = 2 << 20,
    MIN_BUFFER_BYTES = 256 << 10,
    STACK_BYTES = 16 << 10,
    DEEP_STACK_BYTES = 32 << 10, /* Where the buffers have the largest size. */
};

/* It doubles each time that lowering a period proves wrong, as it does between regular bursts. */
#define LEAST_PATIENCE SECOND
#define MOST_PATIENCE (64 * SECOND)

/* Buffers of their own keep a storm of faults from crowding out CPU samples. They take at most half
 * of `ulimit -l`, which leaves the CPU's the kernel's own allowance. */
static bool open_buffers(struct fault_events *events) {
    if (events->is_tried)
        return events->buffers;
    events->is_tried = true;
    struct perf_events *cpu_events = events->session->perf;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    size_t bytes = MAX_BUFFER_BYTES;
    while (bytes * (size_t)get_nprocs_conf() > MIN(limit.rlim_cur / 2, ALL_BUFFERS_BYTES))
        bytes /= 2;
    int refusal = perf_buffers_open(&events->own_buffers, events->session, bytes, MIN_BUFFER_BYTES);
    if (events->own_buffers.count) {
        events->buffers = &events->own_buffers;
        events->stack_bytes = events->own_buffers.items->data_bytes == MAX_BUFFER_BYTES
                                  ? DEEP_STACK_BYTES
                                  : STACK_BYTES;
    } else if (refusal == ENOMEM) {
        events->buffers = perf_events_open(cpu_events) ? &cpu_events->buffers : NULL;
        events->stack_bytes = MIN(cpu_events->stack_bytes / 4 & ~7u, STACK_BYTES);
    }
    return events->buffers;
}

static void close_watch(struct fault_events *events, struct fault_watch *watch) {
    array_each (counter, &watch->counters)
        close(counter->fd);
    if (watch->thread && watch->thread->perf->faults.watch == watch)
        watch->thread->perf->faults.watch = NULL;
    watch->thread = NULL;
    watch->closed_at = clock_now();
    array_keep(other, &events->watches, *other != watch);
    array_push(&events->closed, watch);
}

/* Returns whether it is kept. */
static bool free_if_drained(struct fault_events *events, struct fault_watch *watch,
                            int64_t drained_to) {
    if (watch->closed_at >= drained_to)
        return true;
    array_each (counter, &watch->counters)
        map_remove(&events->watches_by_id, counter->id);
    array_free(&watch->counters);
    free(watch);
    return false;
}

static bool add_counter(struct fault_events *events, struct fault_watch *watch,
                        const struct perf_buffer *buffer) {
    /* This event comes once the page is there, so its size is known. With PERF_SAMPLE_PERIOD the
     * kernel would sample every fault. */
    struct perf_event_attr attributes = {
        .config = PERF_COUNT_SW_PAGE_FAULTS_MIN,
        .sample_period = (uint64_t)watch->period,
        .sample_type = SAMPLE_PAGE_SIZE,
        .sample_stack_user = events->stack_bytes,
        .inherit = watch->is_inherited,
        /* Without the probes, only a prompt read can say where an interpreter's memory goes. */
        .wakeup_events = !watch->process->has_probes && interpreter_of(watch->process),
    };
    pid_t tid = thread_call_tid(watch->process, watch->thread);
    struct fault_counter counter = {perf_open_event(events->session, attributes, tid, buffer->cpu)};
    if (counter.fd < 0)
        return false;
    ioctl(counter.fd, PERF_EVENT_IOC_ID, &counter.id);
    array_push(&watch->counters, counter);
    map_set(&events->watches_by_id, counter.id, (uintptr_t)watch);
    if (events->watches.count * events->buffers->count <= descriptor_budget()->fault_events)
        return perf_buffer_connect(buffer, counter.fd);
    errno = EMFILE;
    return false;
}

static void open_watch(struct fault_events *events, struct fault_watch wanted) {
    struct fault_watch *watch = memory_zeroed(1, sizeof *watch);
    *watch = wanted;
    watch->serial = ++events->serials;
    watch->reviewed_at = wanted.reviewed_at ?: events->session->now;
    array_push(&events->watches, watch);
    array_each (buffer, events->buffers)
        if (!add_counter(events, watch, buffer)) {
            watch->thread->perf->faults.is_refused = errno != ESRCH;
            close_watch(events, watch);
            return;
        }
    watch->thread->perf->faults.watch = watch;
    watch->thread->perf->faults.watched_since = clock_now();
}

void fault_events_watch(struct fault_events *events, struct process *process, struct thread *thread,
                        bool is_inherited) {
    struct fault_thread *own = &thread->perf->faults;
    if (!thread_is_live(thread) || own->watch || own->is_refused)
        return;
    own->is_refused = !open_buffers(events);
    if (!own->is_refused)
        open_watch(events, (struct fault_watch){.process = process,
                                                .thread = thread,
                                                .period = own->inherited_period ?: 1,
                                                .is_inherited = is_inherited,
                                                .patience = LEAST_PATIENCE});
}

void fault_events_forget(struct fault_events *events, struct thread *thread) {
    struct fault_watch *watch = thread->perf->faults.watch;
    thread->perf->faults.watch = NULL;
    if (watch && watch->is_inherited)
        watch->thread = NULL;
    else if (watch)
        close_watch(events, watch);
}

static int64_t prime_from(int64_t number) {
    for (int64_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0) {
            number++;
            divisor = 1;
        }
    return number;
}

/* Closing inherited events takes them from the descendants too. The kernel does not say which
 * threads those are, so all that have none of their own get some. */
static void watch_descendants(struct fault_events *events, uint64_t serial, int64_t period) {
    array_each (process, &events->session->processes)
        array_each (thread, &(*process)->threads) {
            struct fault_thread *own = &(*thread)->perf->faults;
            if (own->inherited_serial == serial)
                own->inherited_period = period;
            if (!(*process)->has_ended)
                fault_events_watch(events, *process, *thread, true);
        }
}

static int64_t draw_period(struct fault_events *events, int64_t about) {
    /* Periods under 5 would save little, and match the shortest loops. */
    if (about < LEAST_REDRAWN_PERIOD)
        return about < 5 ? 1 : prime_from(about);
    double factor = 0.85 + 0.25 * random_fraction(&events->session->random);
    return prime_from(MIN(rounded(factor * (double)about), MAX_PERIOD));
}

static void reopen(struct fault_events *events, struct fault_watch *old, int64_t about) {
    int64_t period = draw_period(events, about);
    bool was_wrong = old->was_lowered && period > 2 * old->period;
    uint64_t serial = old->serial;
    struct fault_watch wanted = {
        .process = old->process,
        .thread = old->thread,
        .period = period,
        .is_inherited = old->is_inherited,
        .patience = was_wrong ? MIN(2 * old->patience, MOST_PATIENCE) : old->patience,
        .was_lowered = 2 * period <= old->period,
    };
    if (about == old->period) {
        wanted.reviewed_at = old->reviewed_at;
        wanted.peak_samples = old->peak_samples;
        wanted.was_lowered = old->was_lowered;
    }
    /* The new ones come first: the kernel patches its own code when the last such event goes. */
    if (wanted.thread && thread_is_live(wanted.thread))
        open_watch(events, wanted);
    if (wanted.is_inherited)
        watch_descendants(events, serial, period);
    close_watch(events, old);
}

static int64_t share_of_samples(const struct fault_events *events) {
    return MAX(SAMPLES_PER_TICK / MAX(events->busy_watches, 1), LEAST_SHARE);
}

static bool is_crowded(const struct fault_events *events, const struct fault_watch *watch) {
    return watch->period < MAX_PERIOD &&
           (watch->has_overflowed || watch->tick_samples > 2 * share_of_samples(events));
}

struct fault_watch *fault_events_count_sample(struct fault_events *events, uint64_t id) {
    struct fault_watch *watch = map_get_pointer(&events->watches_by_id, id);
    if (!watch)
        return NULL;
    watch->samples++;
    watch->tick_samples++;
    watch->peak_samples = MAX(watch->peak_samples, watch->tick_samples);
    events->has_crowded_watch |= is_crowded(events, watch);
    return watch;
}

void fault_events_note_overflow(struct fault_events *events, uint64_t id) {
    struct fault_watch *watch = map_get_pointer(&events->watches_by_id, id);
    if (watch && !events->has_just_calmed)
        watch->has_overflowed = events->has_crowded_watch = true;
}

void fault_events_calm(struct fault_events *events) {
    events->has_just_calmed = events->has_crowded_watch;
    /* Reopening removes this watch, and adds others only at the end. */
    for (size_t i = events->watches.count; events->has_crowded_watch && i--;) {
        struct fault_watch *watch = events->watches.items[i];
        if (is_crowded(events, watch))
            reopen(events, watch, watch->period * (watch->has_overflowed ? 11 : 5));
    }
    events->has_crowded_watch = false;
}

static void review_period(struct fault_events *events, struct fault_watch *watch) {
    int64_t share = share_of_samples(events);
    int64_t cpus = (int64_t)watch->counters.count;
    if (watch->period > 1 && events->session->now - watch->reviewed_at >= watch->patience) {
        if (2 * watch->peak_samples < share) {
            reopen(events, watch, watch->period * watch->peak_samples / share);
            return;
        }
        watch->reviewed_at = events->session->now;
        watch->peak_samples = 0;
    }
    if (watch->period >= LEAST_REDRAWN_PERIOD &&
        watch->samples >= MAX(SAMPLES_PER_PERIOD, SAMPLES_PER_PERIOD_AND_CPU * cpus))
        reopen(events, watch, watch->period);
}

static bool has_ended(const struct fault_watch *watch) {
    return !watch->thread && perf_event_has_ended(watch->counters.items->fd);
}

void fault_events_tick(struct fault_events *events) {
    array_keep(watch, &events->closed, free_if_drained(events, *watch, events->session->now));
    events->busy_watches = 0;
    array_each (watch, &events->watches) {
        events->busy_watches += (*watch)->tick_samples > 0 && !has_ended(*watch);
        (*watch)->tick_samples = 0;
    }
    for (size_t i = events->watches.count; i--;) {
        struct fault_watch *watch = events->watches.items[i];
        if (has_ended(watch))
            close_watch(events, watch);
        else
            review_period(events, watch);
    }
}

void fault_events_unwatch_all(struct fault_events *events) {
    while (events->watches.count)
        close_watch(events, array_last(&events->watches));
}

void fault_events_close(struct fault_events *events) {
    fault_events_unwatch_all(events);
    array_keep(watch, &events->closed, free_if_drained(events, *watch, INT64_MAX));
    array_free(&events->closed);
    perf_buffers_close(&events->own_buffers);
    array_free(&events->watches);
    map_free(&events->watches_by_id);
}
