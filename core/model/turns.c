#include "core/model/turns.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"

const struct took_class took_classes[TOOK_CLASS_COUNT] = {
    {"0-1ms", 0},
    {"1-2ms", MILLISECOND},
    {"2-5ms", 2 * MILLISECOND},
    {"5-10ms", 5 * MILLISECOND},
    {"10-20ms", 10 * MILLISECOND},
    {"20-50ms", 20 * MILLISECOND},
    {"50-100ms", 50 * MILLISECOND},
    {"100-200ms", 100 * MILLISECOND},
    {"200-500ms", 200 * MILLISECOND},
    {"500-1000ms", 500 * MILLISECOND},
    {"1-2s", SECOND},
    {"2-5s", 2 * SECOND},
    {"5-10s", 5 * SECOND},
    {"over 10s", 10 * SECOND},
};

size_t took_class_of(int64_t nanoseconds) {
    size_t found = 0;
    while (found + 1 < TOOK_CLASS_COUNT && took_classes[found + 1].from_ns <= nanoseconds)
        found++;
    return found;
}

size_t took_class_named(const char *name) {
    size_t found = 0;
    while (found < TOOK_CLASS_COUNT && strcmp(took_classes[found].name, name) != 0)
        found++;
    return found;
}

static int compare_counts(const void *left, const void *right) {
    const struct turn_count *a = left, *b = right;
    return task_compare(&a->task, &b->task)
               ?: ORDER(map_pair(a->tags, a->bucket), map_pair(b->tags, b->bucket));
}

void turn_counts_tidy(turn_counts *counts) {
    size_t kept = 0;
    array_sort(counts, compare_counts);
    array_each (count, counts) {
        struct turn_count *last = kept ? &counts->items[kept - 1] : NULL;
        if (last && compare_counts(last, count) == 0) {
            last->count = wrapping_add(last->count, count->count);
            last->total_ns = wrapping_add(last->total_ns, count->total_ns);
        } else {
            counts->items[kept++] = *count;
        }
    }
    counts->count = kept;
}

static int compare_slowest_first(const void *left, const void *right) {
    const struct turn *a = left, *b = right;
    return ORDER(b->length_ns, a->length_ns) ?: ORDER(a->start_us, b->start_us) ?: task_compare(&a->task, &b->task) ?: ORDER(a->flags, b->flags);
}

/* A request that the program marks is both a span and a turn, so each kind has its own room. */
static void keep_first(turn_list *turns, size_t ended, size_t running) {
    size_t kept = 0, rooms[2][2] = {{ended, running}, {ended, running}};
    array_each (turn, turns) {
        size_t *room = &rooms[!!(turn->flags & TURN_IS_SPAN)][!!(turn->flags & TURN_RUNNING)];
        if (*room) {
            --*room;
            turns->items[kept++] = *turn;
        }
    }
    turns->count = kept;
}

void turns_keep_slowest(turn_list *turns, size_t limit) {
    array_sort(turns, compare_slowest_first);
    keep_first(turns, limit, limit);
}

void turns_merge(turn_list *turns, const turn_list *later, size_t limit) {
    keep_first(turns, limit, 0);
    array_append(turns, later->items, later->count);
    turns_keep_slowest(turns, limit);
}
