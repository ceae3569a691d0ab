/* The lengths of many turns, and their percentiles. A zeroed histogram is empty. */
#pragma once

#include "core/base/units.h"
#include "core/model/turns.h"

struct turn_histogram {
    int64_t counts[TURN_BUCKETS], totals_ns[TURN_BUCKETS];
    int64_t count, total_ns;
    /* Exact where the slowest turn was kept, and else within its bucket. It may be that of an
     * estimated turn, which is in no count. */
    int64_t max_ns;
};

void turn_histogram_add(struct turn_histogram *histogram, const struct turn_count *count);
/* Takes in a kept turn: its exact length, and its count if it is still running. */
void turn_histogram_note(struct turn_histogram *histogram, const struct turn *turn);
/* The mean of the bucket that holds the turn of that rank, which is within 15% of that turn's own
 * length. 0 where nothing is counted. */
int64_t turn_histogram_percentile(const struct turn_histogram *histogram, int percentile);
/* How many took at most `edge_ns`, which is the start of a bucket. */
int64_t turn_histogram_count_up_to(const struct turn_histogram *histogram, int64_t edge_ns);
/* Where the slow turns begin: the start of the class of p99, or of the one above the median's if
 * that is higher. 0 where no turn is in a higher class than the median. */
int64_t turn_histogram_slow_threshold(const struct turn_histogram *histogram);

/* A bar to draw: the turns above `from_ns`, up to and including `to_ns`. */
struct turn_bar {
    int64_t from_ns, to_ns, count;
};

enum { TURN_MAX_BARS = 3 * TURN_DECADES };

/* Fills in at most `limit` bars, from the fastest turn to the slowest, and returns how many. Their
 * edges are 1, 2 and 5 times a power of ten, or the powers alone if those make too many; past that
 * the first bar takes in the fastest. */
size_t turn_histogram_bars(const struct turn_histogram *histogram, size_t limit,
                           struct turn_bar bars[TURN_MAX_BARS]);
/* Its upper edge: "500us", "2ms". */
struct amount turn_bar_label(const struct turn_bar *bar);
/* How long to draw one of `count` bars, where the tallest takes `room`. The few slow turns are what
 * matters, so no bar that holds any has the length 0. */
int turn_bar_width(const struct turn_bar *bars, size_t count, size_t position, int room);

#define TURN_FIGURES_HEADING "    COUNT      P50      P99      MAX    TOTAL"

struct turn_figures {
    char text[192];
};

/* A row to go under that heading. */
struct turn_figures turn_histogram_figures(const struct turn_histogram *histogram);
