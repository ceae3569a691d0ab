#include "core/collect/ring_header.h"

#include "core/collect/gaps.h"

#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHILD_PATIENCE SECOND

enum { MAX_BELIEVABLE_SPAWNS = 1000000 };

void ring_header_tune(struct process *process) {
    const struct tuning *tuning = &process->sampler->tuning;
    process->probes = tuning->probes;
    if (process->ring.header)
        process->ring.header->settings = (struct ring_settings){
            tuning->hz, tuning->probes, tuning->heap_rate, tuning->heap_rate_adapts};
}

void ring_header_take_tuning(struct process *process) {
    if (!process->ring.header)
        return;
    const struct ring_settings *settings = &process->ring.header->settings;
    struct tuning tuning = {settings->hz, settings->probes, settings->heap_rate,
                            settings->heap_rate_adapts},
                  *old = &process->sampler->tuning;
    if (tuning.hz < 1 || tuning.hz > HZ_MAX || tuning.probes > PROBES_ALL ||
        tuning.heap_rate > HEAP_RATE_MAX)
        return;
    bool has_changed =
        tuning.hz != old->hz || tuning.probes != old->probes || tuning.heap_rate != old->heap_rate;
    *old = tuning;
    if (has_changed)
        sampler_publish_tuning(process->sampler);
}

static void repair(struct process *process) {
    struct ring_header *header = process->ring.header;
    model_notice(process->sampler->model,
                 "%s wrote over the memory that it shares with proftop, so some samples were lost.",
                 model_text(process->sampler->model, process->name));
    header->troubles = header->profile_count = header->meter_count = header->tracked_blocks = 0;
    header->spawns = process->spawns_seen;
    memset(header->perf_threads, 0, sizeof header->perf_threads);
    header->wants_farewell = header->farewell = header->bell_rung = 0;
    header->paused_since = header->paused_ns = header->pauses = process->marks.paused_ns =
        process->marks.pauses = 0;
    header->unloads_begun = header->unloads_done = process->maps_epoch + 1;
    header->magic = RING_MAGIC;
    ring_header_tune(process);
}

static void copy_name(char name[RING_NAME_BYTES], const char *shared) {
    memcpy(name, shared, RING_NAME_BYTES);
    name[RING_NAME_BYTES - 1] = '\0';
}

track_id ring_header_custom_track(struct process *process, size_t index) {
    struct model *model = process->sampler->model;
    char name[RING_NAME_BYTES];
    if (!process->custom_tracks[index] && index < process->ring.header->profile_count) {
        copy_name(name, process->ring.header->profiles[index]);
        process->custom_tracks[index] = catalog_custom_track(&model->catalog, &model->names, name);
    }
    return process->custom_tracks[index];
}

void ring_header_tend(struct process *process, uint32_t crowd) {
    struct ring_header *header = process->ring.header;
    if (header) {
        if (header->magic != RING_MAGIC)
            repair(process);
        header->heartbeat++;
        header->crowd = crowd;
        process->troubles |= header->troubles;
        process->probes = header->settings.probes;
        ring_header_expects_children(process);
        for (size_t i = 0; i < MIN(header->profile_count, RING_MAX_PROFILES); i++)
            ring_header_custom_track(process, i);
    }
    gaps_explain_troubles(process);
}

static void read_pauses(struct process *process, int64_t elapsed) {
    const struct ring_header *header = process->ring.header;
    struct sampler *sampler = process->sampler;
    int64_t finished = header->paused_ns, since = header->paused_since, pauses = header->pauses;
    /* A pause still under way counts as far as it has come. */
    int64_t total =
        wrapping_add(finished, since > 0 && since < sampler->now ? sampler->now - since : 0);
    int64_t more = wrapping_subtract(total, process->marks.paused_ns),
            begun = wrapping_subtract(pauses, process->marks.pauses);
    if (more > 0) {
        sampler_read(sampler, process->shown_pid, SERIES_PAUSED, MIN(more, elapsed + SECOND));
        process->marks.paused_ns = total;
    }
    sampler_read(sampler, process->shown_pid, SERIES_PAUSES, CLAMP(begun, 0, elapsed));
    process->marks.pauses = pauses;
}

void ring_header_read_meters(struct process *process, int64_t elapsed, bool has_levels) {
    const struct ring_header *header = process->ring.header;
    struct model *model = process->sampler->model;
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
            sampler_read(process->sampler, process->shown_pid, series,
                         is_counter ? (int64_t)(bits - process->marks.meters[i])
                                    : rounded(level * SERIES_GAUGE_SCALE));
        process->marks.meters[i] = bits;
    }
}

bool ring_header_expects_children(struct process *process) {
    uint32_t spawns = process->ring.header ? process->ring.header->spawns : process->spawns_seen;
    int32_t more = (int32_t)(spawns - process->spawns_seen);
    if (process->ring.header && process->ring.header->magic == RING_MAGIC &&
        llabs(more) < MAX_BELIEVABLE_SPAWNS)
        process->sampler->spawns.started += more;
    if (more)
        process->spawned_at = process->sampler->now;
    else if (process->sampler->now - process->spawned_at > CHILD_PATIENCE)
        process->spawns_joined = spawns;
    process->spawns_seen = spawns;
    return spawns > process->spawns_joined;
}

void ring_header_say_sampled(struct process *process) {
    struct ring_header *header = process->ring.header;
    if (header && !atomic_exchange(&header->is_sampled, 1))
        syscall(SYS_futex, &header->is_sampled, FUTEX_WAKE, INT32_MAX);
}

void ring_header_say_farewell(struct process *process, const char *complaint) {
    struct ring_header *header = process->ring.header;
    process->says_farewell = false;
    if (!header || header->farewell != FAREWELL_ASKED)
        return;
    snprintf(header->farewell_error, sizeof header->farewell_error, "%s", complaint);
    header->farewell = FAREWELL_GIVEN;
    syscall(SYS_futex, &header->farewell, FUTEX_WAKE, INT32_MAX);
}
