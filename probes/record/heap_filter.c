#include "probes/record/heap_filter.h"

/* A count and its bit cannot change in one step. So whoever takes the last mark off a place flags
 * its count, and alone writes its bit until the flag is gone. A count that has saturated stays so,
 * which costs only speed. */
enum { SATURATED = 0x7f, SETTLING = 0x80 };

static void write_bit(size_t place, bool is_set) {
    uint64_t bit = UINT64_C(1) << place % 64;
    if (is_set)
        image.heap_filter.bits[place / 64] |= bit;
    else
        image.heap_filter.bits[place / 64] &= ~bit;
}

bool heap_filter_mark(const void *block) {
    size_t place = heap_filter_place(block);
    _Atomic uint8_t *count = &image.heap_filter.counts[place];
    /* A guess and not a load, or a new page would fault twice. */
    uint8_t seen = 0;
    while ((seen & SATURATED) != SATURATED &&
           !atomic_compare_exchange_weak(count, &seen, (uint8_t)(seen + 1)))
        continue;
    if (seen & SETTLING)
        return false;
    write_bit(place, true);
    return true;
}

void heap_filter_unmark(const void *block) {
    size_t place = heap_filter_place(block);
    _Atomic uint8_t *count = &image.heap_filter.counts[place];
    uint8_t seen = *count;
    do {
        if (!(seen & SATURATED) || (seen & SATURATED) == SATURATED)
            return;
    } while (
        !atomic_compare_exchange_weak(count, &seen, seen == 1 ? SETTLING : (uint8_t)(seen - 1)));
    if (seen != 1)
        return;
    seen = SETTLING;
    do
        write_bit(place, seen & SATURATED);
    while (!atomic_compare_exchange_weak(count, &seen, seen & SATURATED));
}

void heap_filter_clear(void) {
    memset((void *)&image.heap_filter, 0, sizeof image.heap_filter);
}
