/* Slices in order of time, merged into longer ones as they age or when room runs out. */
#pragma once

#include "core/model/slice.h"

/* Milliseconds since the model's start. A slice belongs to the range that holds its middle, so
 * adjacent ranges always add up to their union. */
struct range {
    int64_t from, to;
};

#define RANGE_END (INT64_C(1) << 52)
#define RANGE_ALL ((struct range){-RANGE_END, RANGE_END})

/* Positions in a history: slices `first` up to, but not including, `last`. */
struct span {
    size_t first, last;
};

enum { HISTORY_SEAMS = 3 };

struct history {
    ARRAY(struct slice *) slices;
    size_t bytes, budget;
    int64_t aged_at;
    int64_t held_from; /* Slices after this time keep their detail while there is room. */
    int64_t
        seams[HISTORY_SEAMS]; /* Slices that meet at one of these times stay apart; 0 for none. */
};

void history_init(struct history *history, size_t budget);
void history_clear(struct history *history);
/* Takes over the caller's reference. The slice must not start before the last one ends. */
void history_append(struct history *history, struct slice *slice);
/* Merges what has grown old, and then whatever it takes to stay within the budget. */
void history_coarsen(struct history *history, const struct catalog *catalog);
/* Drops what lies outside the range, but for the state at its start. */
void history_crop(struct history *history, struct range range, const struct catalog *catalog);

struct span history_span(const struct history *history, struct range range);
/* The time that the slices of a range really cover. */
struct range history_snap(const struct history *history, struct range range);
int64_t history_end(const struct history *history);
