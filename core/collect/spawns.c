#include "core/collect/spawns.h"

#include "core/base/numbers.h"

/* A child is given up on after this many ticks in which nothing joined. Ticks, since a collector
 * that was held up has yet to read the joins. */
enum { QUIET_TICKS = 8 };

/* Totals serve better than counts for each parent, which may have ended before its child joins. */
bool spawns_count_missing(struct sampler *sampler, bool is_final) {
    struct spawn_counts *counts = &sampler->spawns;
    if (counts->joined != counts->joined_before)
        counts->quiet_ticks = 0;
    if (counts->quiet_ticks++ == 0 || is_final)
        counts->awaited = counts->started;
    counts->joined_before = counts->joined;
    if (counts->quiet_ticks <= QUIET_TICKS && !is_final)
        return false;
    /* A start that failed is taken back. */
    int64_t awaited = MIN(counts->awaited, counts->started), missing = awaited - counts->joined;
    *counts = (struct spawn_counts){.started = counts->started - awaited};
    if (missing <= 0)
        return false;
    sampler_read(sampler, 0, SERIES_LOST, missing);
    model_notice(sampler->model,
                 "Some child processes were not watched, so their time is missing; each counts as "
                 "one lost. They are static or setuid programs, or were started without "
                 "LD_PRELOAD or with no descriptor to spare.");
    return true;
}
