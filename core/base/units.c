#include "core/base/units.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

int64_t units_nanoseconds(const char *unit) {
    static const struct {
        const char *name;
        int64_t nanoseconds;
    } times[] = {{"nanoseconds", 1},
                 {"microseconds", MICROSECOND},
                 {"milliseconds", MILLISECOND},
                 {"seconds", SECOND}};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (strcmp(unit, times[i].name) == 0)
            return times[i].nanoseconds;
    return 0;
}

static struct amount scaled(double value, double step, const char *const *suffix) {
    struct amount amount;
    const char *const *smallest = suffix;
    for (; fabs(value) >= 999.5 && suffix[1]; suffix++)
        value /= step;
    int decimals = suffix == smallest || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    snprintf(amount.text, sizeof amount.text, "%.*f%s", decimals, value, *suffix);
    return amount;
}

struct amount units_format(double value, const char *unit) {
    struct amount amount = {"0"};
    int64_t nanoseconds = units_nanoseconds(unit);
    if (value == 0)
        return amount;
    if (nanoseconds)
        return scaled(value * (double)nanoseconds, 1000,
                      (const char *const[]){"ns", "us", "ms", "s", NULL});
    if (strcmp(unit, "bytes") == 0)
        return scaled(value, 1024,
                      (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL});
    if (fabs(value) >= 1e6)
        return scaled(value, 1000, (const char *const[]){"", "k", "M", "G", "T", "P", NULL});
    snprintf(amount.text, sizeof amount.text, fabs(value) >= 1000 ? "%.0f" : "%.4g", value);
    return amount;
}

struct amount units_duration(int64_t milliseconds) {
    struct amount amount;
    int64_t seconds = milliseconds / 1000, minutes = seconds / 60, hours = minutes / 60;
    if (milliseconds > 0 && seconds == 0)
        snprintf(amount.text, sizeof amount.text, "%" PRId64 "ms", milliseconds);
    else if (minutes == 0)
        snprintf(amount.text, sizeof amount.text, "%" PRId64 "s", seconds);
    else if (hours == 0)
        snprintf(amount.text, sizeof amount.text, "%" PRId64 "m%02" PRId64 "s", minutes,
                 seconds % 60);
    else if (hours < 24)
        snprintf(amount.text, sizeof amount.text, "%" PRId64 "h%02" PRId64 "m", hours,
                 minutes % 60);
    else
        snprintf(amount.text, sizeof amount.text, "%" PRId64 "d%02" PRId64 "h", hours / 24,
                 hours % 24);
    return amount;
}
