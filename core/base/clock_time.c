#include "core/base/clock_time.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { SECOND_MS = 1000, MINUTE_MS = 60 * SECOND_MS, HOUR_MS = 60 * MINUTE_MS };

/* A file may hold any number. RFC 3339 has four digits for the year, in any zone. */
#define LATEST_TIME INT64_C(253402214399999)
#define LONGEST_AGO (3660 * DAY_MS)

int64_t clock_time_now(void) {
    return clock_read(CLOCK_REALTIME) / MILLISECOND;
}

static int64_t printable(int64_t time) {
    return CLAMP(time, 0, LATEST_TIME);
}

static struct tm local_fields(int64_t time) {
    struct tm fields = {0};
    localtime_r(&(time_t){printable(time) / SECOND_MS}, &fields);
    return fields;
}

int64_t clock_time_zone_offset(int64_t time) {
    return local_fields(time).tm_gmtoff * SECOND_MS;
}

struct clock_text clock_time_rfc3339(int64_t time) {
    struct clock_text out;
    struct tm fields = local_fields(time);
    int minutes = (int)(fields.tm_gmtoff / 60);
    size_t used = strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%S", &fields);
    snprintf(out.text + used, sizeof out.text - used, minutes ? ".%03d%c%02d:%02d" : ".%03dZ",
             (int)(printable(time) % SECOND_MS), minutes < 0 ? '-' : '+', abs(minutes) / 60,
             abs(minutes) % 60);
    return out;
}

static struct clock_text format(int64_t time, enum clock_detail detail, bool has_date) {
    struct clock_text out;
    struct tm fields = local_fields(time);
    size_t used = has_date ? strftime(out.text, sizeof out.text, "%Y-%m-%d ", &fields) : 0;
    used += strftime(out.text + used, sizeof out.text - used,
                     detail == CLOCK_MINUTES ? "%H:%M" : "%H:%M:%S", &fields);
    if (detail == CLOCK_HUNDREDTHS)
        snprintf(out.text + used, sizeof out.text - used, ".%02d",
                 (int)(printable(time) % SECOND_MS / 10));
    return out;
}

struct clock_text clock_time_of_day(int64_t time, enum clock_detail detail) {
    return format(time, detail, false);
}

struct clock_text clock_time_date(int64_t time) {
    struct clock_text out;
    struct tm fields = local_fields(time);
    strftime(out.text, sizeof out.text, "%Y-%m-%d", &fields);
    return out;
}

bool clock_time_is_same_day(int64_t a, int64_t b) {
    return strcmp(clock_time_date(a).text, clock_time_date(b).text) == 0;
}

struct clock_text clock_time_dated(int64_t time, enum clock_detail detail, int64_t today) {
    return format(time, detail, !clock_time_is_same_day(time, today));
}

/* The times at which a local clock reads what a clock in UTC reads at `reading`. A zone changes its
 * offset at most once in two days. */
static size_t when_local_clock_reads(int64_t reading, int64_t times[MOMENT_MAX_A_DAY]) {
    size_t count = 0;
    for (int64_t near = reading - DAY_MS; near <= reading + DAY_MS; near += 2 * DAY_MS) {
        int64_t offset = clock_time_zone_offset(near), time = reading - offset;
        if (clock_time_zone_offset(time) == offset && (!count || times[0] != time))
            times[count++] = time;
    }
    return count;
}

size_t moment_on_day(struct moment moment, int64_t day, int64_t times[MOMENT_MAX_A_DAY]) {
    int64_t midnight =
        (day + (moment.has_zone ? 0 : clock_time_zone_offset(day))) / DAY_MS * DAY_MS;
    times[0] = midnight + moment.ms;
    return moment.has_zone ? 1 : when_local_clock_reads(midnight + moment.ms, times);
}

/* Each reader moves `*at` past what it took. */
static bool read_one_of(const char **at, const char *characters) {
    bool is_there = **at && strchr(characters, **at);
    *at += is_there;
    return is_there;
}

static bool read_digits(const char **at, int fewest, int most, int largest, int *value) {
    int count = 0;
    for (*value = 0; count < most && isdigit((unsigned char)**at); count++)
        *value = *value * 10 + *(*at)++ - '0';
    return count >= fewest && *value <= largest;
}

/* An optional ".25", as that share of `unit`. */
static bool read_fraction(const char **at, int64_t unit, int64_t *ms) {
    if (!read_one_of(at, "."))
        return true;
    const char *first = *at;
    int64_t billionths = 0;
    for (int64_t place = SECOND / 10; isdigit((unsigned char)**at); place /= 10)
        billionths += (*(*at)++ - '0') * place;
    *ms += billionths * unit / SECOND;
    return *at > first;
}

static bool read_length(const char *at, int64_t *ms) {
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"ms", 1}, {"s", SECOND_MS}, {"m", MINUTE_MS}, {"h", HOUR_MS}, {"d", DAY_MS}};
    do {
        const char *name = at + strspn(at, "0123456789.");
        size_t unit = 0;
        while (unit < COUNT_OF(units) && !text_starts_with(name, units[unit].name))
            unit++;
        int whole;
        if (unit == COUNT_OF(units) || !read_digits(&at, 1, 9, INT32_MAX, &whole) ||
            !read_fraction(&at, units[unit].ms, ms) || at != name ||
            (*ms += whole * units[unit].ms) > LONGEST_AGO)
            return false;
        at += strlen(units[unit].name);
    } while (*at);
    return true;
}

static bool read_date(const char **at, int64_t *midnight) {
    int year, month, day;
    if (!(read_digits(at, 4, 4, 9999, &year) && read_one_of(at, "-") &&
          read_digits(at, 2, 2, 12, &month) && read_one_of(at, "-") &&
          read_digits(at, 2, 2, 31, &day)))
        return false;
    struct tm fields = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *midnight = timegm(&fields) * SECOND_MS;
    return fields.tm_mon == month - 1; /* timegm carries February 30 into March. */
}

static bool read_time_of_day(const char **at, int64_t *ms) {
    int hour, minute, second = 0;
    if (!(read_digits(at, 1, 2, 23, &hour) && read_one_of(at, ":") &&
          read_digits(at, 2, 2, 59, &minute)) ||
        (read_one_of(at, ":") &&
         !(read_digits(at, 2, 2, 60, &second) && read_fraction(at, SECOND_MS, ms))))
        return false;
    *ms += hour * HOUR_MS + minute * MINUTE_MS + second * SECOND_MS;
    return true;
}

/* An optional "Z", "+01:00" or "+0100", which turns the moment into UTC. */
static bool read_zone(const char **at, struct moment *moment) {
    int sign = **at == '-' ? -1 : 1, hours, minutes;
    moment->has_zone = **at;
    if (!**at || read_one_of(at, "Zz"))
        return true;
    if (!read_one_of(at, "+-") || !read_digits(at, 2, 2, 23, &hours))
        return false;
    read_one_of(at, ":");
    if (!read_digits(at, 2, 2, 59, &minutes))
        return false;
    moment->ms -= sign * (hours * HOUR_MS + minutes * MINUTE_MS);
    return true;
}

static bool read_moment(struct moment *moment, const char *at) {
    *moment = (struct moment){MOMENT_BEFORE_END};
    if (strcmp(at, "now") == 0)
        return true;
    if (read_one_of(&at, "-"))
        return read_length(at, &moment->ms);
    moment->kind = strspn(at, "0123456789") == 4 ? MOMENT_EXACT : MOMENT_TIME_OF_DAY;
    if (moment->kind == MOMENT_EXACT) {
        if (!read_date(&at, &moment->ms))
            return false;
        if (!read_one_of(&at, "Tt "))
            return !*at;
    }
    return read_time_of_day(&at, &moment->ms) && read_zone(&at, moment) && !*at;
}

bool moment_parse(struct moment *moment, const char *text, struct error *error) {
    if (!read_moment(moment, text))
        return fail(error,
                    "give a time such as 14:02, 14:02:10, 2026-03-01T14:02:10Z or -5m, not '%s'",
                    text);
    if (moment->kind != MOMENT_EXACT || moment->has_zone)
        return true;
    int64_t times[MOMENT_MAX_A_DAY];
    size_t count = when_local_clock_reads(moment->ms, times);
    if (count != 1)
        return fail(error, "the clocks changed, so %s %s here; add a zone, such as Z or +01:00",
                    text, count ? "came twice" : "never came");
    moment->ms = times[0];
    return true;
}
