/* Amounts as people read them. */
#pragma once

#include <stdint.h>

struct amount {
    char text[32];
};

/* `unit` is a pprof unit: "nanoseconds" gives "1.25s", "bytes" "3.40MiB", any other "12345". */
struct amount units_format(double value, const char *unit);
/* "250ms", "42s", "3m12s", "2h05m", "3d04h". */
struct amount units_duration(int64_t milliseconds);
/* Nanoseconds in one `unit`, or 0 when it is no unit of time. */
int64_t units_nanoseconds(const char *unit);
