#include "core/analysis/gate.h"

#include "core/base/numbers.h"

#include <math.h>

/* The chances that an unchanged program fails by its total, and by any of its functions. Together
 * they stay under 1 in 20. */
static const double TOTAL_RISK = 0.02, FUNCTIONS_RISK = 0.025;

/* How many standard errors a normal variable exceeds with this chance. */
static double errors_for_risk(double risk) {
    double low = 0, high = 10;
    while (high - low > 1e-3) {
        double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) / 2 > risk ? &low : &high) = middle;
    }
    return high;
}

/* The first sum is the variance as each side shows it, and the second as both would have it if they
 * were one program. With samples of unlike weights, either alone is too small for a few samples. */
static double error_of(const struct growth *growth, double weight, double base_weight) {
    double value = fabs((double)growth->value), base = fabs((double)growth->base);
    return sqrt(fmax(value * weight + base * base_weight, value * base_weight + base * weight));
}

static void decide(struct growth *growth, double limit, double errors) {
    double amount = growth_amount(growth);
    growth->noise = errors * growth->error;
    growth->verdict = amount <= limit           ? GATE_PASSED
                      : amount <= growth->noise ? GATE_UNSURE
                                                : GATE_FAILED;
}

/* Lists what is large enough to pass the limit. That goes by the sum of both sides, which says
 * nothing of their difference, so the rest need not count as tests. */
static growths list_candidates(const struct selection *selection, const struct noise sides[2],
                               double limit) {
    growths candidates = {0};
    function_totals totals = {0};
    functions_total(selection, &totals);
    array_each (total, &totals) {
        const char *name = selection_name(selection, total->function);
        struct growth both[] = {{total->function, true, total->flat, total->base_flat},
                                {total->function, false, total->cum, total->base_cum}};
        for (struct growth *growth = both; growth < both + COUNT_OF(both); growth++) {
            if (fabs((double)growth->value) + fabs((double)growth->base) <= limit)
                continue;
            growth->error =
                error_of(growth, noise_weight(&sides[0], name, growth->is_flat, growth->value),
                         noise_weight(&sides[1], name, growth->is_flat, growth->base));
            array_push(&candidates, *growth);
        }
    }
    array_free(&totals);
    return candidates;
}

static int compare_growths(const void *left, const void *right) {
    const struct growth *a = left, *b = right;
    return ORDER(growth_amount(b), growth_amount(a))
               ?: ORDER(a->value, b->value)
               ?: ORDER(b->is_flat, a->is_flat)
                  ?: ORDER(a->function, b->function);
}

/* A chain of callers with the same samples is one test. The candidates must be sorted. */
static size_t count_tests(const growths *candidates) {
    size_t count = 1;
    for (size_t i = 1; i < candidates->count; i++) {
        const struct growth *growth = &candidates->items[i];
        count += growth->value != growth[-1].value || growth->base != growth[-1].base;
    }
    return count;
}

struct suspect {
    const struct growth *growth; /* Its flat one, where both have the verdict. */
    double unexplained;          /* Its growth outside the suspects that it calls. */
};

static void share_out_growth(const struct selection *selection, struct suspect *suspects) {
    array_each (path, &selection->paths)
        for (size_t level = path_levels(path); level--;) {
            struct suspect *suspect = &suspects[path_at(path, level, false)];
            if (suspect->growth) {
                suspect->unexplained += path->is_base ? -(double)path->value : (double)path->value;
                break;
            }
        }
}

static void name_functions(struct gate *gate, const struct selection *selection,
                           const growths *candidates) {
    struct suspect *suspects = memory_zeroed(selection->functions.texts.count, sizeof *suspects);
    array_each (growth, candidates)
        if (growth->verdict == gate->verdict &&
            (growth->is_flat || !suspects[growth->function].growth))
            suspects[growth->function].growth = growth;
    share_out_growth(selection, suspects);
    const struct suspect *worst = NULL;
    array_each (growth, candidates) {
        const struct suspect *suspect = &suspects[growth->function];
        if (suspect->growth != growth)
            continue;
        if (growth->is_flat || suspect->unexplained > gate->limit)
            array_push(&gate->functions, *growth);
        if (!worst || suspect->unexplained > worst->unexplained)
            worst = suspect;
    }
    if (worst && !gate->functions.count)
        array_push(&gate->functions, *worst->growth);
    free(suspects);
}

struct gate gate_judge(const struct selection *selection, double percent) {
    struct noise sides[2];
    noise_init(&sides[0], selection, false);
    noise_init(&sides[1], selection, true);
    struct gate gate = {.percent = percent,
                        .limit = (double)selection->base_total * percent / 100,
                        .basis = MAX(sides[0].basis, sides[1].basis),
                        .total = {.value = selection->total, .base = selection->base_total}};
    gate.total.error = error_of(&gate.total, sides[0].weight, sides[1].weight);
    decide(&gate.total, gate.limit, errors_for_risk(TOTAL_RISK));
    /* An empty heap is an answer, where no samples of a run are none. */
    bool is_empty =
        !selection->total && !measure_is_state(dataset_measure(&selection->query.dataset));
    gate.verdict = is_empty ? GATE_UNSURE : gate.total.verdict;

    growths candidates = list_candidates(selection, sides, gate.limit);
    array_sort(&candidates, compare_growths);
    /* Each test gets an equal part of the risk: Bonferroni's correction. */
    double errors = errors_for_risk(FUNCTIONS_RISK / (double)count_tests(&candidates));
    array_each (growth, &candidates) {
        decide(growth, gate.limit, errors);
        gate.verdict = MAX(gate.verdict, growth->verdict);
    }
    if (gate.verdict != GATE_PASSED)
        name_functions(&gate, selection, &candidates);
    array_free(&candidates);
    noise_free(&sides[0]);
    noise_free(&sides[1]);
    return gate;
}

void gate_free(struct gate *gate) {
    array_free(&gate->functions);
}
