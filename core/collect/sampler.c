#include "core/collect/sampler.h"

#include "core/collect/gaps.h"
#include "core/collect/process.h"

enum { MAX_OWN_NAMES = 32768, MAX_POOLS = 4096, MIN_ENTRIES_TO_TIDY = 32768 };

#define POOL_PATIENCE SECOND

void sampler_init(struct sampler *sampler, struct model *model) {
    struct timespec tick = {0};
    /* The coarse clock advances once a kernel tick. */
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    *sampler = (struct sampler){
        .model = model,
        .tuning = {HZ_DEFAULT, PROBES_ALL, HEAP_RATE_DEFAULT, true},
        .origin = clock_now(),
        .kernel_tick = tick.tv_nsec ?: 4 * MILLISECOND,
        .look_stretch = 1,
    };
    sampler->now = sampler->round_slot = sampler->origin;
    sampler->random = (uint64_t)sampler->origin;
    model->host.started = clock_read(CLOCK_REALTIME) / MILLISECOND;
    binaries_init(&sampler->binaries, model);
}

void sampler_free(struct sampler *sampler) {
    array_each (process, &sampler->processes)
        process_free(*process);
    array_free(&sampler->processes);
    array_free(&sampler->pools);
    array_free(&sampler->credits);
    map_free(&sampler->by_pid);
    map_free(&sampler->pool_positions);
    map_free(&sampler->own_names);
    map_free(&sampler->new_names);
    batch_free(&sampler->batch);
    binaries_free(&sampler->binaries);
}

void sampler_credit(struct sampler *sampler, struct sample sample) {
    struct batch *batch = &sampler->batch;
    if (batch->samples.count >= MIN_ENTRIES_TO_TIDY + 2 * sampler->tidy_samples) {
        batch_tidy(batch);
        sampler->tidy_samples = batch->samples.count;
    }
    if (sample.track == TRACK_CPU) {
        sampler->cpu_ns += sample.value;
        sampler->stackless_ns += sample.stack == sampler->no_stack ? sample.value : 0;
    }
    array_push(&batch->samples, sample);
}

void sampler_read(struct sampler *sampler, int32_t pid, series_id series, int64_t value) {
    if (value)
        array_push(&sampler->batch.readings, (struct reading){pid, series, value});
}

name_id sampler_name(struct sampler *sampler, const char *text) {
    struct names *names = &sampler->model->names;
    if (sampler->own_names.count >= MAX_OWN_NAMES) {
        model_notice(sampler->model,
                     "Past %d names of threads and locks, new ones are shown as [other].",
                     MAX_OWN_NAMES);
        return names_find(names, text) ?: NAME_OTHER;
    }
    name_id name = names_intern(names, text);
    map_set(&sampler->own_names, name, 1);
    return name;
}

stack_id sampler_no_stack(struct sampler *sampler) {
    return sampler->no_stack =
               sampler->no_stack ?: model_named_stack(sampler->model, FRAME_NAME_NO_STACK);
}

struct pool *sampler_pool(struct sampler *sampler, uint64_t key) {
    uint64_t position = map_get(&sampler->pool_positions, key);
    if (position)
        return &sampler->pools.items[position - 1];
    if (sampler->pools.count >= MAX_POOLS) {
        sampler_flush_pools(sampler, true);
        sampler->pools.count = 0;
        map_clear(&sampler->pool_positions);
    }
    array_push(&sampler->pools, (struct pool){0});
    map_set(&sampler->pool_positions, key, sampler->pools.count);
    return &array_last(&sampler->pools);
}

void sampler_flush_pools(struct sampler *sampler, bool is_final) {
    array_each (pool, &sampler->pools) {
        if (pool->debt.amount <= 0)
            continue;
        pool->owed_since = pool->owed_since ?: sampler->now;
        if (!pool->debt.stack && !is_final && sampler->now - pool->owed_since < POOL_PATIENCE)
            continue;
        sampler_credit(sampler,
                       (struct sample){pool->task, pool->debt.stack ?: sampler_no_stack(sampler),
                                       TRACK_CPU, 0, pool->debt.amount});
        if (!pool->debt.stack && pool->uses_perf_events)
            gaps_explain_short_threads(sampler, pool->debt.amount);
        pool->debt.amount = pool->owed_since = 0;
    }
}

void sampler_publish_choice(struct sampler *sampler) {
    struct model *model = sampler->model;
    if (sampler->uses_perf_events || sampler->uses_timer)
        model->sampler = names_intern(
            &model->names, sampler_names[sampler->uses_perf_events ? SAMPLER_PERF : SAMPLER_TIMER]);
    sampler->uses_perf_events = sampler->uses_timer = false;
}

void sampler_publish_tuning(struct sampler *sampler) {
    const struct tuning *tuning = &sampler->tuning;
    struct buffer list = {0};
    for (size_t i = 0; probe_names[i].probes != PROBES_ALL; i++)
        if (tuning->probes & probe_names[i].probes)
            buffer_format(&list, "%s%s", list.count ? "," : "", probe_names[i].name);
    struct model *model = sampler->model;
    model->sampling =
        (struct sampling){tuning->hz, tuning->heap_rate,
                          names_intern(&model->names, list.count ? list.items : "none")};
    array_free(&list);
}
