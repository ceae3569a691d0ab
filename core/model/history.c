#include "core/model/history.h"

#include "core/base/numbers.h"

enum { SECOND_MS = 1000, MINUTE_MS = 60 * SECOND_MS, HOUR_MS = 60 * MINUTE_MS };

/* Slices older than `age` are merged into cells of `width`, which divides the next width. */
static const struct tier {
    int64_t age, width;
} tiers[] = {
    {15 * SECOND_MS, SECOND_MS},
    {10 * MINUTE_MS, 10 * SECOND_MS},
    {HOUR_MS, MINUTE_MS},
    {6 * HOUR_MS, 5 * MINUTE_MS},
};

enum {
    KEPT_MS = 24 * HOUR_MS,  /* All that is older becomes one slice. */
    FOLD_MS = 5 * SECOND_MS, /* Longer slices no longer tell short-lived threads apart. */
    MAX_HELD_SLICES = 20000,
    SLICE_OVERHEAD = sizeof(struct slice) + 24,
};

void history_init(struct history *history, size_t budget) {
    *history = (struct history){.budget = budget, .held_from = RANGE_END};
}

static void release_slices(struct history *history, struct span span) {
    for (size_t i = span.first; i < span.last; i++) {
        history->bytes -= history->slices.items[i]->size + SLICE_OVERHEAD;
        slice_release(history->slices.items[i]);
    }
    array_remove(&history->slices, span.first, span.last - span.first);
}

void history_clear(struct history *history) {
    release_slices(history, (struct span){0, history->slices.count});
    array_free(&history->slices);
    history->aged_at = 0;
}

static void insert(struct history *history, size_t index, struct slice *slice) {
    history->bytes += slice->size + SLICE_OVERHEAD;
    array_insert(&history->slices, index, slice);
}

void history_append(struct history *history, struct slice *slice) {
    insert(history, history->slices.count, slice);
}

int64_t history_end(const struct history *history) {
    return history->slices.count ? array_last(&history->slices)->to : 0;
}

static void merge(struct history *history, struct span span, bool state_only,
                  const struct catalog *catalog) {
    struct batch sum = {0}, next = {0};
    for (size_t i = span.first; i < span.last; i++) {
        slice_unpack(history->slices.items[i], SLICE_ALL, i == span.first ? &sum : &next);
        if (i > span.first)
            batch_merge(&sum, &next, catalog);
        if (state_only)
            batch_keep_state(&sum, catalog);
    }
    if (sum.to - sum.from >= FOLD_MS)
        batch_fold_short_lived(&sum);
    release_slices(history, span);
    insert(history, span.first, slice_pack(&sum));
    batch_free(&sum);
    batch_free(&next);
}

static int64_t middle(const struct slice *slice) {
    return slice->from + (slice->to - slice->from) / 2;
}

/* The end of the widest cell around `time` that is old enough to merge; `time` where none is. */
static int64_t cell_end(int64_t time, int64_t now) {
    for (size_t i = COUNT_OF(tiers); i--;) {
        int64_t width = tiers[i].width, end = (time / width + 1) * width;
        if (end <= now - KEPT_MS)
            return (now - KEPT_MS) / width * width;
        if (end <= now - tiers[i].age)
            return end;
    }
    return time;
}

static bool follows_seam(const struct history *history, size_t index) {
    for (size_t i = 0; i < HISTORY_SEAMS; i++)
        if (history->seams[i] && history->seams[i] == history->slices.items[index - 1]->to)
            return true;
    return false;
}

static void merge_aged(struct history *history, const struct catalog *catalog) {
    int64_t now = history_end(history);
    if (history->slices.count < MAX_HELD_SLICES && history->bytes <= history->budget)
        now = MIN(now, history->held_from);
    for (size_t first = 0; first < history->slices.count && now > 0; first++) {
        int64_t end = cell_end(middle(history->slices.items[first]), now);
        size_t last = first + 1;
        while (last < history->slices.count && middle(history->slices.items[last]) < end &&
               !follows_seam(history, last))
            last++;
        if (last - first > 1)
            merge(history, (struct span){first, last}, false, catalog);
    }
}

/* The neighbours whose merging loses least: those shortest for their age, and none of the last ten
 * minutes while anything older is left to merge. SIZE_MAX where there are none. */
static size_t cheapest_pair(const struct history *history) {
    struct slice *const *slices = history->slices.items;
    int64_t now = history_end(history), protected_from = now - tiers[1].age;
    size_t best = SIZE_MAX;
    double best_loss = 0;
    for (size_t i = 0; i + 2 < history->slices.count; i++) {
        if (best != SIZE_MAX && slices[best + 1]->to <= protected_from &&
            slices[i + 1]->to > protected_from)
            break;
        double loss = (double)MAX(slices[i + 1]->to - slices[i]->from, 2 * SECOND_MS) /
                      (double)(now - slices[i + 1]->to + 1);
        if ((best == SIZE_MAX || loss < best_loss) && !follows_seam(history, i + 1)) {
            best = i;
            best_loss = loss;
        }
    }
    return best;
}

void history_coarsen(struct history *history, const struct catalog *catalog) {
    if (history_end(history) / SECOND_MS != history->aged_at / SECOND_MS) {
        history->aged_at = history_end(history);
        merge_aged(history, catalog);
    }
    for (size_t first;
         history->bytes > history->budget && (first = cheapest_pair(history)) != SIZE_MAX;)
        merge(history, (struct span){first, first + 2}, false, catalog);
}

/* How many slices belong before `time`. One of no length belongs before its own time. */
static size_t slices_before(const struct history *history, int64_t time) {
    return array_count_leading(slice, &history->slices,
                               middle(*slice) < time || (*slice)->to <= time);
}

struct span history_span(const struct history *history, struct range range) {
    size_t first = slices_before(history, range.from), last = slices_before(history, range.to);
    return (struct span){MIN(first, last), last};
}

struct range history_snap(const struct history *history, struct range range) {
    struct span span = history_span(history, range);
    int64_t to = span.last ? history->slices.items[span.last - 1]->to : 0;
    return (struct range){span.first < span.last ? history->slices.items[span.first]->from : to,
                          to};
}

void history_crop(struct history *history, struct range range, const struct catalog *catalog) {
    struct span span = history_span(history, range);
    release_slices(history, (struct span){span.last, history->slices.count});
    if (span.first)
        merge(history, (struct span){0, span.first}, true, catalog);
}
