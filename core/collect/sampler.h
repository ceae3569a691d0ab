/* The watched processes, and the batch being gathered from them. It knows nothing of sockets. */
#pragma once

#include "core/base/clock.h"
#include "core/collect/time_account.h"
#include "core/symbols/binaries.h"

enum { SAMPLER_MAX_PROCESSES = 8192, SAMPLER_MAX_THREADS = 65536 };

#define TICK_INTERVAL (250 * MILLISECOND)

struct tuning {
    uint32_t hz, probes, heap_rate;
    bool heap_rate_adapts;
};

/* The short threads of one start routine, or the short processes of one name. */
struct pool {
    struct cpu_debt debt;
    struct task task;
    int64_t owed_since;
    bool uses_perf_events;
};

struct spawn_counts {
    int64_t started, joined;
    int64_t awaited, joined_before;
    unsigned quiet_ticks;
};

struct sampler {
    struct model *model;
    struct binaries binaries;
    struct tuning tuning;
    int64_t origin; /* The clock at the model's time 0. */
    int64_t now;
    int64_t kernel_tick;
    uint64_t random;
    struct batch batch;
    size_t tidy_samples;
    struct map new_names; /* Threads first named in this batch: the old name and the new. */
    struct spawn_counts spawns;

    /* Under "perf": those that ended young since the last tick, and all that they left unsampled.
     */
    struct {
        int64_t count, cpu_ns, unsampled;
    } short_threads;
    int64_t cpu_ns, stackless_ns; /* All that has been credited. */
    stack_id no_stack;
    bool is_perf_user_only;            /* The kernel keeps its own time out of perf events. */
    bool uses_perf_events, uses_timer; /* Which have given samples in this batch. */

    ARRAY(struct process *) processes;
    struct map by_pid;
    size_t thread_count;

    ARRAY(struct pool) pools;
    struct map pool_positions;
    struct map own_names; /* Made up of what hosts chose, so counted and bounded. */
    sightings credits;

    int64_t next_round, round_slot, next_slot, look_cost;
    unsigned ticks_stretched;
    double look_stretch; /* How many times less often than asked parked threads are looked at. */
};

void sampler_init(struct sampler *sampler, struct model *model);
void sampler_free(struct sampler *sampler);

void sampler_credit(struct sampler *sampler, struct sample sample);
void sampler_read(struct sampler *sampler, int32_t pid, series_id series, int64_t value);
/* Interns a name that a host can make up without end; "[other]" past the limit. */
name_id sampler_name(struct sampler *sampler, const char *text);
stack_id sampler_no_stack(struct sampler *sampler);
struct pool *sampler_pool(struct sampler *sampler, uint64_t key);
/* Credits what pools owe. Without a stack to give it to they wait a while, unless `is_final`. */
void sampler_flush_pools(struct sampler *sampler, bool is_final);
/* Shows in the model which sampler has run since the last call. */
void sampler_publish_choice(struct sampler *sampler);
/* Shows `tuning` in the model. */
void sampler_publish_tuning(struct sampler *sampler);

static inline int64_t sampler_period_ns(const struct sampler *sampler) {
    return SECOND / sampler->tuning.hz;
}

static inline int64_t sampler_model_time(const struct sampler *sampler, int64_t clock) {
    return (clock - sampler->origin) / MILLISECOND;
}
