/* Whether a profile has grown from its base: by more than a limit, and by more than chance. */
#pragma once

#include "core/analysis/noise.h"

enum gate_verdict {
    GATE_PASSED,
    GATE_UNSURE, /* There are no samples, or something is over the limit but within its noise. */
    GATE_FAILED,
};

struct growth {
    function_id function; /* 0 for the total. */
    bool is_flat;         /* Else with its callees. */
    int64_t value, base;
    double error; /* The standard error of the difference, if nothing has changed. */
    double noise; /* The most growth that chance explains. */
    enum gate_verdict verdict;
};

typedef ARRAY(struct growth) growths;

struct gate {
    enum gate_verdict verdict;
    double percent, limit;  /* Of the base's total; and the same as a value. */
    enum noise_basis basis; /* Of the less sure side. */
    struct growth total;
    /* Those with the gate's own verdict, unless it passed; the largest growth first. A caller is
     * left out where the others account for its growth. */
    growths functions;
};

/* The selection must have a base. */
struct gate gate_judge(const struct selection *selection, double percent);
void gate_free(struct gate *gate);

static inline double growth_amount(const struct growth *growth) {
    return (double)growth->value - (double)growth->base;
}
