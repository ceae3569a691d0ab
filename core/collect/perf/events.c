#include "core/collect/perf/events.h"

#include "core/base/seccomp_trial.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
    MAX_STACK_BYTES = 63 << 10, /* A record's size must fit in 16 bits. */
    /* A sample takes a whole stack's room. An ordinary user may lock 512 KiB for each CPU. */
    MIN_BUFFER_BYTES = 16 << 10,
    PLAIN_BUFFER_BYTES = 512 << 10,
    ALL_BUFFERS_BYTES = 4 << 20,
    /* Setting a period discards the part of the old one that has run, so it is done seldom. */
    SAMPLES_PER_PERIOD = 48,
    MAX_SPAWNERS = 16,
};

/* How far a period may lie from the rate's, so that no rhythm of the host's can lock on. */
#define JITTER 0.2

bool perf_events_reach_kernel(struct perf_events *events) {
    if (!events->is_kernel_tried && seccomp_trial_survives(SYS_perf_event_open)) {
        int fd = perf_open_event(events->session,
                                 (struct perf_event_attr){.config = PERF_COUNT_SW_DUMMY}, 0, -1);
        events->reaches_kernel = fd >= 0 && !events->session->is_perf_user_only;
        if (fd >= 0)
            close(fd);
    }
    events->is_kernel_tried = true;
    return events->reaches_kernel;
}

bool perf_events_open(struct perf_events *events) {
    if (events->is_tried)
        return events->buffers.count;
    events->is_tried = true;
    size_t bytes = PLAIN_BUFFER_BYTES;
    while (2 * bytes * (size_t)get_nprocs_conf() <= ALL_BUFFERS_BYTES)
        bytes *= 2;
    events->refusal = perf_buffers_open(&events->buffers, events->session, bytes, MIN_BUFFER_BYTES);
    events->session->perf_cpus = events->buffers.count;
    bytes = events->buffers.count ? events->buffers.items->data_bytes : MIN_BUFFER_BYTES;
    events->stack_bytes = (uint32_t)MIN(bytes / 4, MAX_STACK_BYTES);
    return events->buffers.count;
}

static int64_t mean_period(const struct perf_events *events, enum perf_reach reach) {
    return reach == PERF_NEW_THREADS ? events->short_period : session_period_ns(events->session);
}

static void draw_period(struct perf_events *events, struct perf_counter *counter) {
    double factor = 1 + JITTER * (2 * random_fraction(&events->session->random) - 1);
    counter->period = rounded((double)mean_period(events, counter->reach) * factor);
    counter->samples = 0;
    ioctl(counter->fd, PERF_EVENT_IOC_PERIOD, &counter->period);
}

static void remove_counter(struct perf_events *events, size_t index) {
    struct perf_counter *counter = &events->counters.items[index];
    close(counter->fd);
    map_remove(&events->counter_positions, counter->id);
    *counter = events->counters.items[--events->counters.count];
    if (index < events->counters.count)
        map_set(&events->counter_positions, counter->id, index + 1);
}

static void remove_ended_counters(struct perf_events *events) {
    for (size_t i = events->counters.count; i--;)
        if (perf_event_has_ended(events->counters.items[i].fd))
            remove_counter(events, i);
    events->tidy_counters = events->counters.count;
}

static bool add_counter(struct perf_events *events, struct perf_counter counter,
                        const struct perf_buffer *buffer) {
    enum perf_reach reach = counter.reach;
    /* A smaller copy leaves room for more samples. The timer takes over from a deep stack. */
    static const uint32_t stack_divisors[] = {
        [PERF_THREAD] = 2, [PERF_DESCENDANTS] = 1, [PERF_NEW_THREADS] = 4, [PERF_THREAD_AGAIN] = 1};
    /* Without probes, nothing else says what is mapped where. */
    bool reports_code = !events->session->model->host.has_probes && reach != PERF_THREAD_AGAIN;
    struct perf_event_attr attributes = {
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)mean_period(events, reach),
        .sample_type = PERF_SAMPLE_PERIOD,
        .sample_stack_user = events->stack_bytes / stack_divisors[reach],
        .wakeup_events = counter.is_prompt,
        .inherit = reach == PERF_DESCENDANTS || reach == PERF_NEW_THREADS,
        .task = reach == PERF_DESCENDANTS,
        .comm = reach == PERF_THREAD || reach == PERF_DESCENDANTS,
        .mmap = reports_code,
        .mmap2 = reports_code,
    };
    counter.fd = perf_open_event(events->session, attributes, counter.tid, buffer->cpu);
    if (counter.fd < 0)
        return false;
    ioctl(counter.fd, PERF_EVENT_IOC_ID, &counter.id);
    draw_period(events, &counter);
    array_push(&events->counters, counter);
    map_set(&events->counter_positions, counter.id, events->counters.count);
    return perf_buffer_connect(buffer, counter.fd);
}

bool perf_events_watch(struct perf_events *events, pid_t tid, enum perf_reach reach,
                       bool is_prompt) {
    if (events->counters.count > 2 * events->tidy_counters)
        remove_ended_counters(events);
    size_t before = events->counters.count;
    array_each (buffer, &events->buffers)
        if (!add_counter(events, (struct perf_counter){-1, tid, reach, is_prompt}, buffer)) {
            int cause = errno;
            while (events->counters.count > before)
                remove_counter(events, events->counters.count - 1);
            errno = cause;
            return false;
        }
    if (reach == PERF_DESCENDANTS)
        map_set(&events->inheritors, (uint32_t)tid, 1);
    return true;
}

void perf_events_unwatch(struct perf_events *events, pid_t tid) {
    for (size_t i = events->counters.count; i--;)
        if (events->counters.items[i].tid == tid)
            remove_counter(events, i);
}

void perf_events_watch_new_threads(struct perf_events *events, int64_t period) {
    for (size_t i = events->counters.count; events->short_period && i--;)
        if (events->counters.items[i].reach == PERF_NEW_THREADS)
            remove_counter(events, i);
    events->short_period = period;
    for (size_t i = 0; period && i < events->spawners.count; i++)
        perf_events_watch(events, events->spawners.items[i], PERF_NEW_THREADS, false);
    events->spawners.count = 0;
}

void perf_events_note_spawner(struct perf_events *events, pid_t tid) {
    array_each (known, &events->spawners)
        if (*known == tid)
            return;
    if (events->spawners.count < MAX_SPAWNERS)
        array_push(&events->spawners, tid);
}

struct perf_counter *perf_events_find(struct perf_events *events, uint64_t id) {
    uint64_t position = map_get(&events->counter_positions, id);
    return position ? &events->counters.items[position - 1] : NULL;
}

int64_t perf_events_count_sample(struct perf_events *events, struct perf_counter *counter) {
    int64_t period = counter->period;
    if (++counter->samples >= SAMPLES_PER_PERIOD)
        draw_period(events, counter);
    return period;
}

void perf_events_follow_rate(struct perf_events *events) {
    /* Threads that inherited an event keep the period that it had then. */
    array_each (counter, &events->counters)
        draw_period(events, counter);
}

void perf_events_close(struct perf_events *events) {
    array_each (counter, &events->counters)
        close(counter->fd);
    perf_buffers_close(&events->buffers);
    array_free(&events->counters);
    array_free(&events->spawners);
    array_free(&events->wrapped);
    map_free(&events->counter_positions);
    map_free(&events->inheritors);
}
