#include "core/collect/holdings.h"

#include "core/base/numbers.h"

bool holdings_add_sampled(struct holdings *holdings, uint64_t key, struct sample sample,
                          struct variance variance, struct batch *batch) {
    holdings_remove(holdings, key, batch);
    if (holdings->all.count >= HOLDINGS_MAX)
        return false;
    array_push(&holdings->all, (struct holding){key, sample, variance});
    map_set(&holdings->positions, key, holdings->all.count);
    holdings->total = wrapping_add(holdings->total, sample.value);
    array_push(&batch->samples, sample);
    if (!variance_is_zero(variance))
        array_push(&batch->samples, variance_sample(sample, variance));
    return true;
}

/* Most blocks are freed right away, so the two samples can often cancel on the spot. */
static void undo(struct batch *batch, const struct sample *sample) {
    const struct sample *last = batch->samples.count ? &array_last(&batch->samples) : NULL;
    if (last && last->track == sample->track && last->stack == sample->stack &&
        last->value == sample->value && last->count == sample->count &&
        task_compare(&last->task, &sample->task) == 0)
        batch->samples.count--;
    else
        array_push(&batch->samples, sample_undone(*sample));
}

static void undo_holding(struct batch *batch, const struct holding *holding) {
    struct sample variance = variance_sample(holding->sample, holding->variance);
    if (!variance_is_zero(holding->variance))
        undo(batch, &variance);
    undo(batch, &holding->sample);
}

void holdings_remove(struct holdings *holdings, uint64_t key, struct batch *batch) {
    uint64_t position = map_get(&holdings->positions, key);
    if (!position)
        return;
    struct holding *holding = &holdings->all.items[position - 1];
    holdings->total = wrapping_subtract(holdings->total, holding->sample.value);
    undo_holding(batch, holding);
    *holding = holdings->all.items[--holdings->all.count];
    map_set(&holdings->positions, holding->key, position);
    map_remove(&holdings->positions, key);
}

void holdings_release(struct holdings *holdings, struct batch *batch) {
    array_each (holding, &holdings->all)
        undo_holding(batch, holding);
    array_free(&holdings->all);
    map_free(&holdings->positions);
    holdings->total = 0;
}
