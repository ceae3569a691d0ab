#include "core/collect/ring/header.h"

#include "core/collect/ring/spawns.h"
#include "core/collect/sink/notices.h"

#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

void ring_header_write_settings(struct process *process) {
    const struct settings *settings = &process->session->settings;
    process->probes.enabled = settings->probes;
    if (process->ring->reader.header)
        process->ring->reader.header->settings = (struct ring_settings){
            settings->hz, settings->probes, settings->heap_rate, settings->heap_rate_adapts};
}

void ring_header_read_settings(struct process *process) {
    if (!process->ring->reader.header)
        return;
    const struct ring_settings *shared = &process->ring->reader.header->settings;
    struct settings settings = {shared->hz, shared->probes, shared->heap_rate,
                                shared->heap_rate_adapts};
    struct settings *old = &process->session->settings;
    if (settings.hz < 1 || settings.hz > HZ_MAX || settings.probes > PROBES_ALL ||
        settings.heap_rate > HEAP_RATE_MAX)
        return;
    bool has_changed = settings.hz != old->hz || settings.probes != old->probes ||
                       settings.heap_rate != old->heap_rate;
    *old = settings;
    if (has_changed)
        session_publish_settings(process->session);
}

void ring_header_write_chain_orders(struct process *process) {
    const struct interpreter_process *own = process->interpreter;
    struct ring_header *header = process->ring->reader.header;
    if (!header)
        return;
    if (header->chains.round != own->codes.round)
        header->chains.round = own->codes.round;
    if (header->chains.serial == own->serial)
        return;
    if (own->serial)
        header->chains.plan = own->found->plan;
    header->chains.serial = own->serial;
}

static void repair(struct process *process) {
    struct ring_header *header = process->ring->reader.header;
    model_notice(process->session->model,
                 "%s wrote over the memory that it shares with proftop, so some samples were lost.",
                 model_text(process->session->model, process->name));
    header->failures = header->profile_count = header->meter_count = header->tracked_blocks = 0;
    header->wants_turn_wakeup = header->chains.serial = 0;
    header->spawns = process->ring->spawns_seen;
    memset(header->perf_threads, 0, sizeof header->perf_threads);
    header->wants_exit_wait = header->exit_ack = header->wakeup_sent = 0;
    header->paused_since = header->paused_ns = header->pauses = 0;
    process->ring->last.paused_ns = process->ring->last.pauses = 0;
    header->unloads_begun = header->unloads_done = process->maps.epoch + 1;
    header->magic = RING_MAGIC;
    ring_header_write_settings(process);
}

static void copy_name(char name[RING_NAME_BYTES], const char *shared) {
    memcpy(name, shared, RING_NAME_BYTES);
    name[RING_NAME_BYTES - 1] = '\0';
}

track_id ring_header_custom_track(struct process *process, size_t index) {
    struct model *model = process->session->model;
    struct ring_process *ring = process->ring;
    char name[RING_NAME_BYTES];
    if (!ring->custom_tracks[index] && index < ring->reader.header->profile_count) {
        copy_name(name, ring->reader.header->profiles[index]);
        ring->custom_tracks[index] = catalog_custom_track(&model->catalog, &model->names, name);
    }
    return ring->custom_tracks[index];
}

void ring_header_tick(struct process *process, uint32_t storm_count) {
    struct ring_header *header = process->ring->reader.header;
    if (header) {
        if (header->magic != RING_MAGIC)
            repair(process);
        header->heartbeat++;
        header->storm_count = storm_count;
        process->probes.failures |= header->failures;
        process->probes.enabled = header->settings.probes;
        spawns_are_expected(process);
        for (size_t i = 0; i < MIN(header->profile_count, RING_MAX_PROFILES); i++)
            ring_header_custom_track(process, i);
    }
    notice_failures(process);
}

static void read_pauses(struct process *process, int64_t elapsed) {
    const struct ring_header *header = process->ring->reader.header;
    struct session *session = process->session;
    int64_t finished = header->paused_ns, since = header->paused_since, pauses = header->pauses;
    /* A pause still under way counts as far as it has come. */
    int64_t total =
        wrapping_add(finished, since > 0 && since < session->now ? session->now - since : 0);
    int64_t more = wrapping_subtract(total, process->ring->last.paused_ns),
            begun = wrapping_subtract(pauses, process->ring->last.pauses);
    if (more > 0) {
        sink_add_reading(session, process->shown_pid, SERIES_PAUSED, MIN(more, elapsed + SECOND));
        process->ring->last.paused_ns = total;
    }
    sink_add_reading(session, process->shown_pid, SERIES_PAUSES, CLAMP(begun, 0, elapsed));
    process->ring->last.pauses = pauses;
}

void ring_header_read_meters(struct process *process, int64_t elapsed, bool has_levels) {
    const struct ring_header *header = process->ring->reader.header;
    struct model *model = process->session->model;
    if (!header)
        return;
    read_pauses(process, elapsed);
    for (size_t i = 0; i < MIN(header->meter_count, RING_MAX_METERS); i++) {
        char name[RING_NAME_BYTES];
        copy_name(name, header->meters[i].name);
        bool is_counter = header->meters[i].is_counter;
        uint64_t bits = header->meters[i].value;
        double level;
        memcpy(&level, &bits, sizeof level);
        series_id series = catalog_custom_series(&model->catalog, &model->names, name, is_counter);
        if (series && (is_counter || has_levels))
            sink_add_reading(process->session, process->shown_pid, series,
                             is_counter ? (int64_t)(bits - process->ring->last.meters[i])
                                        : rounded(level * SERIES_GAUGE_SCALE));
        process->ring->last.meters[i] = bits;
    }
}

bool ring_header_can_pause_timer(const struct process *process, const struct thread *thread) {
    struct ring_header *header = process->ring->reader.header;
    return !header || !*ring_perf_thread(header, thread->own_tid);
}

void ring_header_pause_timer(struct process *process, const struct thread *thread) {
    if (process->ring->reader.header)
        *ring_perf_thread(process->ring->reader.header, thread->own_tid) = thread->own_tid;
}

void ring_header_resume_timer(struct process *process, const struct thread *thread) {
    struct ring_header *header = process->ring->reader.header;
    pid_t tid = thread->own_tid;
    if (header && thread->perf_stage != PERF_OFF)
        atomic_compare_exchange_strong(ring_perf_thread(header, tid), &tid, 0);
}

/* The probes read this memory all the time, so it is written only where it differs. */
void ring_header_tell_interpreter_lock(struct process *process,
                                       const struct interpreter_lock *lock) {
    struct ring_header *header = process->ring->reader.header;
    if (!header || (header->interpreter_lock.start == lock->start &&
                    header->interpreter_lock.size == lock->size))
        return;
    struct interpreter_lock unsized = *lock;
    unsized.size = 0;
    header->interpreter_lock = unsized;
    __atomic_store_n(&header->interpreter_lock.size, lock->size, __ATOMIC_RELEASE);
}

void ring_header_ack_start(struct process *process) {
    struct ring_header *header = process->ring->reader.header;
    if (header && !atomic_exchange(&header->is_sampled, 1))
        syscall(SYS_futex, &header->is_sampled, FUTEX_WAKE, INT32_MAX);
}

void ring_header_hold_exit(struct process *process, bool holds) {
    if (process->ring->reader.header)
        process->ring->reader.header->wants_exit_wait = holds;
}

void ring_header_ack_exit(struct process *process, const char *complaint) {
    struct ring_header *header = process->ring->reader.header;
    process->probes.is_exiting = false;
    if (!header || header->exit_ack != EXIT_ACK_AWAITED)
        return;
    snprintf(header->exit_complaint, sizeof header->exit_complaint, "%s", complaint);
    header->exit_ack = EXIT_ACK_SENT;
    syscall(SYS_futex, &header->exit_ack, FUTEX_WAKE, INT32_MAX);
}
