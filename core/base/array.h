/* The project's growable array. A zeroed one is empty. The macros take a pointer to the array and
 * may evaluate it more than once; growing invalidates pointers to items. */
#pragma once

#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

#define ARRAY(type)             \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

__attribute__((returns_nonnull)) void *array_grown(void *items, size_t *capacity, size_t needed,
                                                   size_t size);

/* Makes room for `extra` more items. */
#define array_reserve(array, extra)                                              \
    ((void)((!(array)->items || (array)->count + (extra) > (array)->capacity) && \
            ((array)->items = array_grown((array)->items, &(array)->capacity,    \
                                          (array)->count + (extra), sizeof *(array)->items))))

#define array_push(array, ...) \
    (array_reserve(array, 1), (void)((array)->items[(array)->count++] = (__VA_ARGS__)))

/* Grows to at least `wanted` items; the new ones are zero. */
#define array_cover(array, wanted)                                                       \
    do {                                                                                 \
        size_t covered_ = (wanted);                                                      \
        array_reserve(array, covered_ > (array)->count ? covered_ - (array)->count : 0); \
        if (covered_ > (array)->count) {                                                 \
            memset((array)->items + (array)->count, 0,                                   \
                   (covered_ - (array)->count) * sizeof *(array)->items);                \
            (array)->count = covered_;                                                   \
        }                                                                                \
    } while (0)

#define array_append(array, source, number)                                                      \
    do {                                                                                         \
        size_t appended_ = (number);                                                             \
        array_reserve(array, appended_);                                                         \
        if (appended_)                                                                           \
            memcpy((array)->items + (array)->count, source, appended_ * sizeof *(array)->items); \
        (array)->count += appended_;                                                             \
    } while (0)

/* Removes `number` items at `index`, keeping the order of the rest. */
#define array_remove(array, index, number)                                       \
    do {                                                                         \
        size_t at_ = (index), removed_ = (number);                               \
        if (removed_)                                                            \
            memmove((array)->items + at_, (array)->items + at_ + removed_,       \
                    ((array)->count - at_ - removed_) * sizeof *(array)->items); \
        (array)->count -= removed_;                                              \
    } while (0)

#define array_insert(array, index, ...)                             \
    do {                                                            \
        size_t at_ = (index);                                       \
        array_reserve(array, 1);                                    \
        memmove((array)->items + at_ + 1, (array)->items + at_,     \
                ((array)->count++ - at_) * sizeof *(array)->items); \
        (array)->items[at_] = (__VA_ARGS__);                        \
    } while (0)

#define array_last(array) ((array)->items[(array)->count - 1])

#define array_sort(array, compare)                                                               \
    ((array)->count > 1 ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare) \
                        : (void)0)

#define array_free(array) \
    (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared. */
#define array_each(item, array)                              \
    for (__typeof__(*(array)->items) *item = (array)->items; \
         item && item < (array)->items + (array)->count; item++)

/* Keeps, in order, the items for which `condition` holds. It is evaluated once for each. */
#define array_keep(item, array, condition)       \
    do {                                         \
        size_t kept_ = 0;                        \
        array_each (item, array)                 \
            if (condition)                       \
                (array)->items[kept_++] = *item; \
        (array)->count = kept_;                  \
    } while (0)

/* A binary search: how many items `condition` holds for, given that those all come first. */
#define array_count_leading(item, array, condition)                             \
    ({                                                                          \
        size_t low_ = 0, high_ = (array)->count;                                \
        while (low_ < high_) {                                                  \
            size_t middle_ = low_ + (high_ - low_) / 2;                         \
            const __typeof__(*(array)->items) *item = &(array)->items[middle_]; \
            if (condition)                                                      \
                low_ = middle_ + 1;                                             \
            else                                                                \
                high_ = middle_;                                                \
        }                                                                       \
        low_;                                                                   \
    })
/* NOLINTEND(bugprone-macro-parentheses) */

/* The three-way comparison of two numbers, for sorting. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
