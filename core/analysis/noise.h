/* How much chance there is in one side of a comparison. Any total of it is taken for a sum of
 * independent samples, so its variance is the total times the weight of one sample. */
#pragma once

#include "core/analysis/margins.h"

/* Where the weights come from, the surest first. */
enum noise_basis {
    NOISE_NONE,      /* Every event was counted. */
    NOISE_VARIANCES, /* The source kept them. */
    NOISE_COUNTS,    /* It says how many samples there were, or how far apart. */
    NOISE_ASSUMED,   /* It has bare numbers, which are taken for counts of samples. */
};

struct noise {
    enum noise_basis basis;
    double weight; /* Of the mean sample, scaled as the comparison's values are. */
    double factor; /* That scaling. */
    struct selection side;
    struct margins margins;
};

/* The struct must stay where it is until it is freed. */
void noise_init(struct noise *noise, const struct selection *comparison, bool is_base);
void noise_free(struct noise *noise);
/* The weight of a sample in a function's flat or cumulative `value`, as the comparison has it. */
double noise_weight(const struct noise *noise, const char *function, bool is_flat, int64_t value);
