#include "probes/base/random.h"

#include "probes/base/state.h"

#define LN_2 0.6931471805599453

double random_uniform(void) {
    if (!self.random)
        self.random = (uint64_t)kernel_now() * 0x2545f4914f6cdd1du ^ (uintptr_t)&self;
    uint64_t mixed = self.random += 0x9e3779b97f4a7c15u;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93u;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93u;
    return (double)(int64_t)((mixed >> 11) + 1) * 0x1p-53;
}

/* -ln(u), from u's exponent and the series ln m = 2 atanh((m - 1) / (m + 1)). */
double random_exponential(void) {
    union {
        double value;
        uint64_t bits;
    } u = {random_uniform()};
    int exponent = (int)(u.bits >> 52) - 1023;
    u.bits = (u.bits & ((UINT64_C(1) << 52) - 1)) | UINT64_C(1023) << 52;
    double z = (u.value - 1) / (u.value + 1), square = z * z, sum = 0;
    for (int odd = 13; odd > 0; odd -= 2)
        sum = sum * square + 1.0 / odd;
    double result = -(exponent * LN_2 + 2 * z * sum);
    return result > 0 ? result : 0;
}

/* A short series for a small x, and 1 - exp(-2x) = p (2 - p) to get back to a large one. */
double sampling_probability(double x) {
    if (x > 40)
        return 1;
    int halvings = 0;
    for (; x > 0x1p-6; halvings++)
        x /= 2;
    double p = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4)));
    while (halvings--)
        p *= 2 - p;
    return p;
}
