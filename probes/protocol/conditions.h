/* The conditions of PROFTOP_WHEN, such as "rss>2G cpu>90%,30s". The library and proftop refuse bad
 * ones at the start, and the collector acts on them, so all three read them here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { CONDITIONS_MAX = 16, CONDITION_MAX_BYTES = 128, CONDITION_MAX_HOLD_MS = 24 * 3600 * 1000 };

/* Bits, since a suffix may fit several. A share is in nanoseconds a second. */
enum condition_unit { UNIT_COUNT = 1, UNIT_BYTES = 2, UNIT_TIME = 4, UNIT_SHARE = 8 };

/* A name for each line of the built-in charts. core/incidents/thresholds.c says which it is. */
static const struct {
    char name[17];
    uint8_t unit;
} condition_lines[] = {
    {"cpu", UNIT_SHARE},
    {"cpu_wait", UNIT_SHARE},
    {"disk_wait", UNIT_SHARE},
    {"pauses", UNIT_SHARE},
    {"throttled", UNIT_SHARE},
    {"quota", UNIT_SHARE},
    {"collector", UNIT_SHARE},
    {"rss", UNIT_BYTES},
    {"rss.heap", UNIT_BYTES},
    {"rss.mapped", UNIT_BYTES},
    {"rss.kept", UNIT_BYTES},
    {"rss.anon", UNIT_BYTES},
    {"rss.file", UNIT_BYTES},
    {"rss.shared", UNIT_BYTES},
    {"heap", UNIT_BYTES},
    {"allocated", UNIT_BYTES},
    {"swap", UNIT_BYTES},
    {"huge", UNIT_BYTES},
    {"huge.transparent", UNIT_BYTES},
    {"huge.hugetlb", UNIT_BYTES},
    {"cgroup.used", UNIT_BYTES},
    {"cgroup.cache", UNIT_BYTES},
    {"cgroup.limit", UNIT_BYTES},
    {"turns.max", UNIT_TIME},
    {"p99", UNIT_TIME},
    {"p50", UNIT_TIME},
    {"threads", UNIT_COUNT},
    {"threads.run", UNIT_COUNT},
    {"threads.ready", UNIT_COUNT},
    {"threads.disk", UNIT_COUNT},
    {"fds", UNIT_COUNT},
    {"descriptors", UNIT_COUNT},
    {"fds.limit", UNIT_COUNT},
    {"samples", UNIT_COUNT},
    {"samples.cut", UNIT_COUNT},
    {"samples.lost", UNIT_COUNT},
};

static const struct {
    char text[4];
    uint8_t units;
    double factor;
} condition_suffixes[] = {
    {"", UNIT_COUNT | UNIT_BYTES, 1},
    {"k", UNIT_COUNT, 1e3},
    {"M", UNIT_COUNT, 1e6},
    {"G", UNIT_COUNT, 1e9},
    {"B", UNIT_BYTES, 1},
    {"k", UNIT_BYTES, 0x1p10},
    {"K", UNIT_BYTES, 0x1p10},
    {"KB", UNIT_BYTES, 0x1p10},
    {"KiB", UNIT_BYTES, 0x1p10},
    {"M", UNIT_BYTES, 0x1p20},
    {"MB", UNIT_BYTES, 0x1p20},
    {"MiB", UNIT_BYTES, 0x1p20},
    {"G", UNIT_BYTES, 0x1p30},
    {"GB", UNIT_BYTES, 0x1p30},
    {"GiB", UNIT_BYTES, 0x1p30},
    {"T", UNIT_BYTES, 0x1p40},
    {"TB", UNIT_BYTES, 0x1p40},
    {"TiB", UNIT_BYTES, 0x1p40},
    {"%", UNIT_SHARE, 1e7},
    {"us", UNIT_TIME | UNIT_SHARE, 1e3},
    {"ms", UNIT_TIME | UNIT_SHARE, 1e6},
    {"s", UNIT_TIME | UNIT_SHARE, 1e9},
    {"m", UNIT_TIME, 60e9},
    {"h", UNIT_TIME, 3600e9},
};

#define CONDITION_GAUGE "gauge:"
#define CONDITION_COUNTER "counter:"

struct condition {
    char text[CONDITION_MAX_BYTES]; /* As it was written. */
    char name[CONDITION_MAX_BYTES];
    enum condition_unit unit;
    bool is_below, takes_equal;
    double limit;
    int64_t hold_ms;
};

struct conditions {
    struct condition items[CONDITIONS_MAX];
    size_t count;
};

static inline const char *condition_skip_spaces(const char *at) {
    return at + strspn(at, " \t\n");
}

static inline bool condition_is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Not by strtod, which follows the host's locale and takes "nan". */
static inline bool condition_read_amount(const char **cursor, enum condition_unit unit,
                                         double *amount) {
    const char *at = *cursor;
    double sign = *at == '-' && unit == UNIT_COUNT ? -1 : 1, digits = 0, divisor = 1;
    at += sign < 0;
    if (!condition_is_digit(*at))
        return false;
    for (; condition_is_digit(*at); at++)
        digits = digits * 10 + (*at - '0');
    if (at[0] == '.' && condition_is_digit(at[1]))
        for (at++; condition_is_digit(*at); at++) {
            digits = digits * 10 + (*at - '0');
            divisor *= 10;
        }
    size_t length = strcspn(at, ",; \t\n");
    *cursor = at + length;
    for (size_t i = 0; i < sizeof condition_suffixes / sizeof *condition_suffixes; i++)
        if ((condition_suffixes[i].units & unit) && strlen(condition_suffixes[i].text) == length &&
            memcmp(condition_suffixes[i].text, at, length) == 0) {
            *amount = sign * digits * condition_suffixes[i].factor / divisor;
            return true;
        }
    return false;
}

/* The name of the program's own gauge or counter; NULL where the condition is on neither. */
static inline const char *condition_meter(const struct condition *condition) {
    const char *name = condition->name;
    bool is_meter = strncmp(name, CONDITION_GAUGE, strlen(CONDITION_GAUGE)) == 0 ||
                    strncmp(name, CONDITION_COUNTER, strlen(CONDITION_COUNTER)) == 0;
    return is_meter && strchr(name, ':')[1] ? strchr(name, ':') + 1 : NULL;
}

static inline bool condition_find_unit(struct condition *condition) {
    condition->unit = UNIT_COUNT;
    for (size_t i = 0; i < sizeof condition_lines / sizeof *condition_lines; i++)
        if (strcmp(condition_lines[i].name, condition->name) == 0) {
            condition->unit = condition_lines[i].unit;
            return true;
        }
    return condition_meter(condition);
}

/* Returns NULL and moves the cursor past one condition, or returns what is wrong with it. */
static inline const char *condition_read(const char **cursor, struct condition *condition) {
    const char *start = *cursor, *at = start + strcspn(start, "<>;");
    int length = (int)(at - start);
    if (*at != '<' && *at != '>')
        return "write NAME>LIMIT or NAME<LIMIT, in quotes for the shell, as in 'rss>2G'";
    while (length && start[length - 1] == ' ')
        length--;
    *condition = (struct condition){.is_below = *at == '<', .takes_equal = at[1] == '='};
    snprintf(condition->name, sizeof condition->name, "%.*s", length, start);
    if (!condition_find_unit(condition))
        return "there is no such chart; use cpu, rss, heap, threads, fds, p99, gauge:NAME, "
               "counter:NAME, or another from man proftop";
    at = condition_skip_spaces(at + 1 + condition->takes_equal);
    if (!condition_read_amount(&at, condition->unit, &condition->limit))
        return condition->unit == UNIT_BYTES   ? "its limit must be a size, such as 500M or 2G"
               : condition->unit == UNIT_SHARE ? "its limit must be a share, such as 90%"
               : condition->unit == UNIT_TIME  ? "its limit must be a time, such as 50ms"
                                               : "its limit must be a number, such as 100";
    if (*at == ',' && condition_is_digit(*condition_skip_spaces(at + 1))) {
        double hold_ns;
        at = condition_skip_spaces(at + 1);
        if (!condition_read_amount(&at, UNIT_TIME, &hold_ns) ||
            hold_ns > CONDITION_MAX_HOLD_MS * 1e6)
            return "how long it must hold is a time of up to 24h, such as 30s or 5m";
        condition->hold_ms = (int64_t)(hold_ns / 1e6);
    }
    if (at - start >= CONDITION_MAX_BYTES)
        return "it is longer than 127 bytes";
    snprintf(condition->text, sizeof condition->text, "%.*s", (int)(at - start), start);
    *cursor = at;
    return NULL;
}

struct conditions_fault {
    char text[256];
};

/* Spaces, commas or semicolons part the conditions. With a NULL `conditions` it only checks. */
static inline bool conditions_parse(const char *list, struct conditions *conditions,
                                    struct conditions_fault *fault) {
    for (size_t count = 0;; count++) {
        struct condition condition;
        list += strspn(list, ",; \t\n");
        if (conditions)
            conditions->count = count;
        if (count && !*list)
            return true;
        const char *cause = count == CONDITIONS_MAX ? "there can be only 16 conditions"
                                                    : condition_read(&list, &condition);
        if (cause) {
            size_t length = strcspn(list, ";");
            snprintf(fault->text, sizeof fault->text, "'%.*s': %s", length < 60 ? (int)length : 60,
                     list, cause);
            return false;
        }
        if (conditions)
            conditions->items[count] = condition;
    }
}
