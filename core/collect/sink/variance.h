/* An event that was kept by chance stands for `weight` events. Beside its sample goes the variance
 * that this adds, on a track of its own, so that it adds up over stacks and time in the same way.
 */
#pragma once

#include "core/base/numbers.h"
#include "core/model/batch.h"

struct variance {
    int64_t of_count, of_value;
};

/* Rounds up, so that only an exact count has no variance. Capped, so that sums cannot overflow. */
static inline int64_t variance_rounded(double variance) {
    return rounded(MIN(variance, 0x1p54) + 0.499);
}

/* Horvitz and Thompson's estimate, for an event of this size. */
static inline struct variance variance_of(double weight, double size) {
    double of_count = weight * (weight - 1);
    return (struct variance){variance_rounded(of_count),
                             variance_rounded(of_count * size * size / VALUE_VARIANCE_UNIT)};
}

static inline bool variance_is_zero(struct variance variance) {
    return !variance.of_count && !variance.of_value;
}

static inline struct sample variance_sample(struct sample sample, struct variance variance) {
    sample.track = track_of_variances(sample.track);
    sample.count = variance.of_count;
    sample.value = variance.of_value;
    return sample;
}
