#include "core/collect/holdings.h"

#include "core/base/numbers.h"

bool holdings_add_sampled(struct holdings *holdings, uint64_t key, struct entry entry,
                          struct variance variance, struct period *period) {
    holdings_remove(holdings, key, period);
    if (holdings->all.count >= HOLDINGS_MAX)
        return false;
    array_push(&holdings->all, (struct holding){key, entry, variance});
    map_set(&holdings->positions, key, holdings->all.count);
    holdings->total = wrapping_add(holdings->total, entry.value);
    array_push(&period->entries, entry);
    if (!variance_is_zero(variance))
        array_push(&period->entries, variance_entry(entry, variance));
    return true;
}

/* Most blocks are freed right away, so the two entries can often cancel on the spot. */
static void undo(struct period *period, const struct entry *entry) {
    const struct entry *last = period->entries.count ? &array_last(&period->entries) : NULL;
    if (last && last->track == entry->track && last->stack == entry->stack &&
        last->value == entry->value && last->count == entry->count &&
        label_compare(&last->label, &entry->label) == 0)
        period->entries.count--;
    else
        array_push(&period->entries, entry_undone(*entry));
}

static void undo_holding(struct period *period, const struct holding *holding) {
    struct entry variance = variance_entry(holding->entry, holding->variance);
    if (!variance_is_zero(holding->variance))
        undo(period, &variance);
    undo(period, &holding->entry);
}

void holdings_remove(struct holdings *holdings, uint64_t key, struct period *period) {
    uint64_t position = map_get(&holdings->positions, key);
    if (!position)
        return;
    struct holding *holding = &holdings->all.items[position - 1];
    holdings->total = wrapping_subtract(holdings->total, holding->entry.value);
    undo_holding(period, holding);
    *holding = holdings->all.items[--holdings->all.count];
    map_set(&holdings->positions, holding->key, position);
    map_remove(&holdings->positions, key);
}

void holdings_release(struct holdings *holdings, struct period *period) {
    array_each (holding, &holdings->all)
        undo_holding(period, holding);
    array_free(&holdings->all);
    map_free(&holdings->positions);
    holdings->total = 0;
}
