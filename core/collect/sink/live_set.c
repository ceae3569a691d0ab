#include "core/collect/sink/live_set.h"

bool live_set_add(struct live_set *set, struct live_entry entry, struct batch *batch) {
    live_set_remove(set, entry.key, batch);
    if (set->all.count >= LIVE_SET_MAX)
        return false;
    array_push(&set->all, entry);
    map_set(&set->positions, entry.key, set->all.count);
    set->total = wrapping_add(set->total, entry.sample.value);
    array_push(&batch->samples, entry.sample);
    if (!variance_is_zero(entry.variance))
        array_push(&batch->samples, variance_sample(entry.sample, entry.variance));
    return true;
}

static struct sample negated(struct sample sample) {
    sample.count = -sample.count;
    sample.value = -sample.value;
    return sample;
}

/* Most blocks are freed right away, so the two samples can often cancel on the spot. */
static void undo(struct batch *batch, const struct sample *sample) {
    const struct sample *last = batch->samples.count ? &array_last(&batch->samples) : NULL;
    if (last && last->track == sample->track && last->stack == sample->stack &&
        last->tags == sample->tags && last->value == sample->value &&
        last->count == sample->count && task_compare(&last->task, &sample->task) == 0)
        batch->samples.count--;
    else
        array_push(&batch->samples, negated(*sample));
}

static void undo_entry(struct batch *batch, const struct live_entry *entry) {
    struct sample variance = variance_sample(entry->sample, entry->variance);
    if (!variance_is_zero(entry->variance))
        undo(batch, &variance);
    undo(batch, &entry->sample);
}

void live_set_remove(struct live_set *set, uint64_t key, struct batch *batch) {
    uint64_t position = map_get(&set->positions, key);
    if (!position)
        return;
    struct live_entry *entry = &set->all.items[position - 1];
    set->total = wrapping_subtract(set->total, entry->sample.value);
    undo_entry(batch, entry);
    *entry = set->all.items[--set->all.count];
    map_set(&set->positions, entry->key, position);
    map_remove(&set->positions, key);
}

void live_set_release(struct live_set *set, struct batch *batch) {
    array_each (entry, &set->all)
        undo_entry(batch, entry);
    array_free(&set->all);
    map_free(&set->positions);
    set->total = 0;
}
