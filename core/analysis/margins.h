/* How far sampling may have put a selection's totals off: their standard errors. */
#pragma once

#include "core/analysis/functions.h"

struct margins {
    bool is_known; /* False for a measure without variances, and for differences. */
    double total;
    struct profile profile;
    struct selection variances;
    function_totals functions; /* By the ids of `variances`. */
};

struct margin {
    double flat, cum;
};

/* The struct must stay where it is until it is freed. */
void margins_init(struct margins *margins, const struct selection *selection);
void margins_free(struct margins *margins);
struct margin margins_of(const struct margins *margins, const char *function);

/* Turns a query into one of its measure's variances, by way of `profile`, which must outlast
 * it. Returns false where there are none. */
bool margins_select_variances(struct query *query, struct profile *profile);
/* The standard error that a sum from such a selection stands for. */
double margins_error(const struct selection *variances, int64_t sum);

/* An error of a tenth is that of 100 samples. */
enum { MARGINS_ROUGH_PERCENT = 10 };

static inline bool margins_is_rough(double value, double error) {
    return 100 * error > MARGINS_ROUGH_PERCENT * value && error > 0;
}
