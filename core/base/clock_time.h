/* Times on the wall clock, as people type and read them. All are in milliseconds since 1970, and
 * local time is that of TZ. */
#pragma once

#include "core/base/error.h"

#include <stddef.h>
#include <stdint.h>

#define DAY_MS INT64_C(86400000)

struct clock_text {
    char text[48];
};

enum clock_detail { CLOCK_MINUTES, CLOCK_SECONDS, CLOCK_HUNDREDTHS };

int64_t clock_time_now(void);
/* "2026-03-01T14:02:10.250+01:00", for JSON. */
struct clock_text clock_time_rfc3339(int64_t time);
/* "14:02", "14:02:10" or "14:02:10.25". */
struct clock_text clock_time_of_day(int64_t time, enum clock_detail detail);
/* "2026-03-01". */
struct clock_text clock_time_date(int64_t time);
bool clock_time_is_same_day(int64_t a, int64_t b);
/* The time of day, after its date unless it is on the same day as `today`. */
struct clock_text clock_time_dated(int64_t time, enum clock_detail detail, int64_t today);
/* How far local time is ahead of UTC at that time. */
int64_t clock_time_zone_offset(int64_t time);

/* A time as it was typed, which may need a history to say when it is. */
struct moment {
    enum { MOMENT_NONE, MOMENT_BEFORE_END, MOMENT_TIME_OF_DAY, MOMENT_EXACT } kind;
    int64_t ms;    /* Before the end, since midnight, or since 1970. */
    bool has_zone; /* A time of day is in UTC if so, and else local. */
};

/* Takes "14:02", "14:02:10.5", either with a date before it or a zone after it (RFC 3339 has both),
 * a date alone, "-5m", "-1h30m" and "now". */
bool moment_parse(struct moment *moment, const char *text, struct error *error);

/* A change from summer time repeats an hour, and one to it skips an hour. */
enum { MOMENT_MAX_A_DAY = 2 };

/* When a time of day comes on the day that holds `day`, earliest first. Returns how often. */
size_t moment_on_day(struct moment moment, int64_t day, int64_t times[MOMENT_MAX_A_DAY]);
