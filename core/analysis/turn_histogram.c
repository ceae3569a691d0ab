#include "core/analysis/turn_histogram.h"

#include "core/base/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

void turn_histogram_add(struct turn_histogram *histogram, const struct turn_count *count) {
    if (count->count <= 0)
        return;
    unsigned bucket = MIN(count->bucket, TURN_BUCKETS - 1);
    histogram->counts[bucket] = wrapping_add(histogram->counts[bucket], count->count);
    histogram->totals_ns[bucket] = wrapping_add(histogram->totals_ns[bucket], count->total_ns);
    histogram->count = wrapping_add(histogram->count, count->count);
    histogram->total_ns = wrapping_add(histogram->total_ns, count->total_ns);
    /* The collector may read a count and its total a turn apart, which can put a mean outside. */
    int64_t mean = count->total_ns / count->count;
    if (bucket + 1 < TURN_BUCKETS)
        mean = MIN(mean, turn_bucket_start(bucket + 1));
    histogram->max_ns = MAX(histogram->max_ns, MAX(mean, turn_bucket_start(bucket)));
}

void turn_histogram_note(struct turn_histogram *histogram, const struct turn *turn) {
    if ((turn->flags & TURN_RUNNING) && !(turn->flags & TURN_ESTIMATED))
        turn_histogram_add(histogram,
                           &(struct turn_count){.bucket = (uint16_t)turn_bucket_of(turn->length_ns),
                                                .count = 1,
                                                .total_ns = turn->length_ns});
    histogram->max_ns = MAX(histogram->max_ns, turn->length_ns);
}

int64_t turn_histogram_percentile(const struct turn_histogram *histogram, int percentile) {
    __int128 rank = ((__int128)histogram->count * percentile + 99) / 100, seen = 0;
    for (unsigned bucket = 0; bucket < TURN_BUCKETS; bucket++) {
        int64_t count = histogram->counts[bucket];
        if (count <= 0 || (seen += count) < rank)
            continue;
        int64_t end = bucket + 1 < TURN_BUCKETS ? turn_bucket_start(bucket + 1) : INT64_MAX;
        return CLAMP(histogram->totals_ns[bucket] / count, turn_bucket_start(bucket),
                     MIN(end, histogram->max_ns));
    }
    return 0;
}

int64_t turn_histogram_count_up_to(const struct turn_histogram *histogram, int64_t edge_ns) {
    int64_t count = 0;
    for (unsigned bucket = 0; bucket < TURN_BUCKETS && turn_bucket_start(bucket) < edge_ns;
         bucket++)
        count = wrapping_add(count, histogram->counts[bucket]);
    return count;
}

int64_t turn_histogram_slow_threshold(const struct turn_histogram *histogram) {
    size_t median = took_class_of(turn_histogram_percentile(histogram, 50));
    size_t slow = MAX(took_class_of(turn_histogram_percentile(histogram, 99)), median + 1);
    return slow <= took_class_of(histogram->max_ns) ? took_classes[slow].from_ns : 0;
}

static bool starts_bar(unsigned bucket, bool is_by_decades) {
    unsigned edge = turn_decade_edges[bucket % TURN_DECADE_BUCKETS];
    return edge == 100 || (!is_by_decades && (edge == 200 || edge == 500));
}

static size_t list_bars(const struct turn_histogram *histogram, bool is_by_decades,
                        struct turn_bar bars[TURN_MAX_BARS]) {
    size_t count = 0;
    for (unsigned bucket = 0; bucket < TURN_BUCKETS; bucket++) {
        if (starts_bar(bucket, is_by_decades)) {
            count -= count == 1 && !bars[0].count;
            bars[count++] = (struct turn_bar){turn_bucket_start(bucket)};
        }
        bars[count - 1].to_ns = turn_bucket_start(bucket + 1);
        bars[count - 1].count = wrapping_add(bars[count - 1].count, histogram->counts[bucket]);
    }
    while (count && !bars[count - 1].count)
        count--;
    return count;
}

size_t turn_histogram_bars(const struct turn_histogram *histogram, size_t limit,
                           struct turn_bar bars[TURN_MAX_BARS]) {
    size_t count = list_bars(histogram, false, bars);
    if (count > limit)
        count = list_bars(histogram, true, bars);
    for (; count > MAX(limit, 1); count--) {
        bars[1].from_ns = bars[0].from_ns;
        bars[1].count = wrapping_add(bars[1].count, bars[0].count);
        memmove(bars, bars + 1, (count - 1) * sizeof *bars);
    }
    return MIN(count, limit);
}

struct amount turn_bar_label(const struct turn_bar *bar) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    struct amount label;
    int64_t value = bar->to_ns;
    size_t unit = 0;
    for (; value >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    snprintf(label.text, sizeof label.text, "%" PRId64 "%s", value, units[unit]);
    return label;
}

int turn_bar_width(const struct turn_bar *bars, size_t count, size_t position, int room) {
    int64_t tallest = 1;
    for (size_t i = 0; i < count; i++)
        tallest = MAX(tallest, bars[i].count);
    return (int)ceil((double)MAX(bars[position].count, 0) / (double)tallest * MAX(room, 0));
}

static struct amount length_or_dash(int64_t nanoseconds) {
    return nanoseconds ? units_format((double)nanoseconds, "nanoseconds") : (struct amount){"-"};
}

struct turn_figures turn_histogram_figures(const struct turn_histogram *histogram) {
    struct turn_figures row;
    snprintf(row.text, sizeof row.text, "%9" PRId64 " %8s %8s %8s %8s", histogram->count,
             length_or_dash(turn_histogram_percentile(histogram, 50)).text,
             length_or_dash(turn_histogram_percentile(histogram, 99)).text,
             length_or_dash(histogram->max_ns).text, length_or_dash(histogram->total_ns).text);
    return row;
}
