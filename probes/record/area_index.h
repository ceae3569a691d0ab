/* The lock-free hash tables of the turn area. To add an item, take an id, fill the item in, and put
 * the id in an empty place of the index. A thread that loses the race for that place searches on,
 * and wastes its id if the winner added the same item. Safe in a signal handler. */
#pragma once

#include "probes/base/state.h"

static inline uint64_t area_hash(uint64_t hash, uint64_t word) {
    __uint128_t product =
        (__uint128_t)(hash * 0xc2b2ae3d27d4eb4fu + word + 1) * 0x9e3779b97f4a7c15u;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The search is bounded, since the host may have written over the index. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `place` is being declared. */
#define AREA_INDEX_SEARCH(place, index, hash)                                                    \
    _Atomic uint16_t *place;                                                                     \
    for (uint64_t step = 0; step < 64 && (place = &(index)[((hash) + step) % LENGTH_OF(index)]); \
         step++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The next id from `first` on, or 0 at `limit`. `count` is one more than the last that was taken.
 */
static inline unsigned area_take_id(_Atomic uint32_t *count, unsigned first, unsigned limit) {
    for (uint32_t old = *count;;) {
        unsigned id = old < first ? first : old;
        if (id >= limit)
            return 0;
        if (atomic_compare_exchange_weak(count, &old, id + 1))
            return id;
    }
}

/* Returns the id in the place, which is `fresh` if it was empty. */
static inline unsigned area_index_settle(_Atomic uint16_t *place, unsigned fresh) {
    uint16_t found = *place;
    return !found && atomic_compare_exchange_strong(place, &found, (uint16_t)fresh) ? fresh : found;
}

static inline void area_note_limit(struct turn_area *area, enum area_limit limit) {
    if (!(area->limits_reached & limit))
        area->limits_reached |= limit;
}
