#include "core/analysis/time_range.h"

#include "core/base/numbers.h"
#include "core/base/units.h"

enum { NOTICEABLE_MS = 1000 };

int64_t model_clock_time(const struct model *model, int64_t time) {
    return MIN(model->host.started, RANGE_END) + CLAMP(time, -RANGE_END, RANGE_END);
}

struct error time_range_describe(const struct model *model, struct range range) {
    struct error text;
    int64_t from = model_clock_time(model, range.from), to = model_clock_time(model, range.to);
    if (model_has_clock(model))
        error_set(&text, "%s to %s", clock_time_dated(from, CLOCK_SECONDS, clock_time_now()).text,
                  clock_time_dated(to, CLOCK_SECONDS, from).text);
    else
        error_set(&text, "%s to %s", units_duration(range.from).text,
                  units_duration(range.to).text);
    return text;
}

static bool refuse_order(struct error *error) {
    return fail(error, "--to must be later than --from");
}

bool time_range_check(const struct time_range *asked, struct error *error) {
    struct moment from = asked->from, to = asked->to;
    bool is_empty = from.kind == MOMENT_BEFORE_END ? to.ms >= from.ms
                    : from.kind == MOMENT_EXACT    ? to.ms <= from.ms
                                                : to.ms == from.ms && to.has_zone == from.has_zone;
    return !from.kind || from.kind != to.kind || !is_empty || refuse_order(error);
}

/* Of the times when a time of day comes: the last up to `limit`, or the first after it. */
static int64_t occurrence(struct moment moment, int64_t limit, bool is_after) {
    int64_t found = is_after ? INT64_MAX : INT64_MIN, times[MOMENT_MAX_A_DAY];
    /* Half days, since a day may have 23 hours. */
    for (int64_t day = limit - 3 * DAY_MS; day <= limit + 3 * DAY_MS; day += DAY_MS / 2)
        for (size_t i = moment_on_day(moment, day, times); i--;)
            if ((times[i] > limit) == is_after)
                found = is_after ? MIN(found, times[i]) : MAX(found, times[i]);
    return found;
}

/* From here on, ranges are in clock time. */
static int64_t place_alone(struct moment moment, struct range there) {
    if (moment.kind != MOMENT_TIME_OF_DAY)
        return moment.kind == MOMENT_EXACT ? moment.ms : there.to - moment.ms;
    int64_t last = occurrence(moment, there.to, false), next = occurrence(moment, there.to, true);
    return there.from - last <= next - there.to ? last : next;
}

/* Past midnight, `to` is earlier in the day than `from`. That is taken for a slip where it makes a
 * range of over half a day which the history does not hold. */
static bool place_times_of_day(const struct time_range *asked, struct range there,
                               struct range *range, struct error *error) {
    int64_t last = occurrence(asked->from, there.to - 1, false);
    int64_t next = occurrence(asked->from, there.to - 1, true);
    bool is_last = there.from - occurrence(asked->to, last, true) <= next - there.to;
    range->from = is_last ? last : next;
    range->to = occurrence(asked->to, range->from, true);
    return asked->from.ms < asked->to.ms || range->to - range->from <= DAY_MS / 2 ||
           (range->from >= there.from && range->to <= there.to) || refuse_order(error);
}

static bool place(const struct time_range *asked, struct range there, struct range *range,
                  struct error *error) {
    struct moment from = asked->from, to = asked->to;
    if (from.kind == MOMENT_TIME_OF_DAY && to.kind == MOMENT_TIME_OF_DAY)
        return place_times_of_day(asked, there, range, error);
    *range = (struct range){place_alone(from, there), place_alone(to, there)};
    /* The other end says which day is meant. */
    if (from.kind == MOMENT_TIME_OF_DAY && to.kind)
        range->from = place_alone(from, (struct range){range->to, range->to});
    if (to.kind == MOMENT_TIME_OF_DAY && from.kind)
        range->to = place_alone(to, (struct range){range->from, range->from});
    if (from.kind && to.kind && range->to <= range->from) {
        range->from =
            from.kind == MOMENT_TIME_OF_DAY ? occurrence(from, range->to - 1, false) : range->from;
        range->to = to.kind == MOMENT_TIME_OF_DAY ? occurrence(to, range->from, true) : range->to;
        if (range->to <= range->from || range->from < there.from || range->to > there.to)
            return refuse_order(error);
    }
    return true;
}

bool time_range_deadline(const struct time_range *asked, int64_t now, int64_t *deadline,
                         struct error *error) {
    struct range range;
    *deadline = INT64_MAX;
    if (asked->to.kind <= MOMENT_BEFORE_END)
        return true;
    if (!place(asked, (struct range){now, now}, &range, error))
        return false;
    *deadline = range.to;
    return range.to > now ||
           fail(error, "--to %s has passed, and this program has no history from before now",
                clock_time_dated(range.to, CLOCK_SECONDS, now).text);
}

static bool place_in_model(const struct time_range *asked, const struct model *model,
                           struct range there, struct range *range, struct error *error) {
    if (!model_has_timeline(model))
        return fail(error, "this file has no history; leave out --from and --to");
    if (!model_has_clock(model) &&
        (asked->from.kind > MOMENT_BEFORE_END || asked->to.kind > MOMENT_BEFORE_END))
        return fail(error, "this file does not say when it was made; count back from its end, as "
                           "in --from -30s");
    int64_t zero = model_clock_time(model, 0);
    there = (struct range){model_clock_time(model, there.from), model_clock_time(model, there.to)};
    if (!place(asked, there, range, error))
        return false;
    *range = (struct range){asked->from.kind ? range->from - zero : -RANGE_END,
                            asked->to.kind ? range->to - zero : RANGE_END};
    return true;
}

static bool refuse_outside(const struct model *model, const char *flag, int64_t time,
                           struct range there, struct error *error) {
    struct clock_text clock =
        clock_time_dated(model_clock_time(model, time), CLOCK_SECONDS, clock_time_now());
    return fail(error, "%s%s%s is %s the history, which runs from %s", flag,
                model_has_clock(model) ? " " : "", model_has_clock(model) ? clock.text : "",
                time <= there.from ? "before" : "after", time_range_describe(model, there).message);
}

bool time_range_resolve(const struct time_range *asked, const struct model *model,
                        struct range *range, struct error *note, struct error *error) {
    struct range there = history_snap(&model->history, RANGE_ALL);
    *note->message = '\0';
    if (!place_in_model(asked, model, there, range, error))
        return false;
    if (range->from >= there.to)
        return refuse_outside(model, "--from", range->from, there, error);
    if (range->to <= there.from)
        return refuse_outside(model, "--to", range->to, there, error);
    struct range taken = history_snap(&model->history, *range), wanted = *range;
    bool is_narrow = taken.to <= taken.from;
    if (is_narrow) {
        /* It holds the middle of no slice, so take the slice that it lies in. */
        int64_t inside = MAX(range->from, there.from);
        array_each (slice, &model->history.slices)
            if ((*slice)->from <= inside && inside < (*slice)->to)
                *range = taken = (struct range){(*slice)->from, (*slice)->to};
    }
    bool is_outside = (asked->from.kind && wanted.from <= there.from - NOTICEABLE_MS) ||
                      (asked->to.kind && wanted.to >= there.to + NOTICEABLE_MS);
    bool is_coarse = magnitude(taken.from - MAX(wanted.from, there.from)) >= NOTICEABLE_MS ||
                     magnitude(taken.to - MIN(wanted.to, there.to)) >= NOTICEABLE_MS;
    if (is_outside || is_coarse)
        error_set(note, "%s, so this is %s",
                  is_outside ? "the history holds only part of that range"
                             : "the history of that time is kept in longer steps",
                  time_range_describe(model, taken).message);
    return true;
}
