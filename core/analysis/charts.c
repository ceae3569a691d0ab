#include "core/analysis/charts.h"

#include "core/analysis/memory_split.h"
#include "core/analysis/turn_coverage.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"

#include <math.h>

enum { MIB = 1 << 20 };

static const struct chart_kind charts[CHART_BUILTIN_COUNT] = {
    [CHART_CPU] = {"CPU", SCALE_CORES, false, SECOND / 10, {{"cpu", {{SERIES_CPU, 1}}}}},
    [CHART_MEMORY] = {"Memory",
                      SCALE_BYTES,
                      false,
                      MIB,
                      {{"rss", {{SERIES_RSS, 1}}}, {"heap", {{SERIES_HEAP, 1}}, true}}},
    [CHART_THREADS] = {"Threads",
                       SCALE_COUNT,
                       false,
                       2,
                       {{"all", {{SERIES_THREADS, 1}}},
                        {"run", {{SERIES_THREADS_RUNNING, 1}}},
                        {"ready", {{SERIES_THREADS_RUNNABLE, 1}}},
                        {"disk", {{SERIES_THREADS_DISK, 1}}}}},
    [CHART_PAUSES] =
        {"Pauses", SCALE_TIME, true, 10 * MILLISECOND, {{"paused", {{SERIES_PAUSED, 1}}, true}}},
    [CHART_CPU_WAIT] =
        {"CPU wait", SCALE_TIME, true, 10 * MILLISECOND, {{"ready", {{SERIES_STALLED_CPU, 1}}}}},
    [CHART_DISK_WAIT] =
        {"Disk wait", SCALE_TIME, true, 10 * MILLISECOND, {{"disk", {{SERIES_STALLED_DISK, 1}}}}},
    [CHART_MEMORY_USE] = {"Memory",
                          SCALE_BYTES,
                          false,
                          MIB,
                          {{"rss", {{SERIES_RSS, 1}}},
                           {"heap", {{SERIES_RSS_HEAP, 1}}, true, SERIES_HEAP},
                           {"mapped", {{SERIES_RSS_MAPPED, 1}}, true, SERIES_MAPPED},
                           {"kept", {{SERIES_RSS_RETAINED, 1}}, true}}},
    [CHART_TURNS] = {"Turns",
                     SCALE_LATENCY,
                     false,
                     MILLISECOND,
                     {{"max", .figure = TURN_MAX},
                      {"p99", .figure = TURN_P99},
                      {"p50", .figure = TURN_P50}}},
    [CHART_RESIDENT] = {"Resident",
                        SCALE_BYTES,
                        false,
                        MIB,
                        {{"rss", {{SERIES_RSS, 1}}},
                         {"anon", {{SERIES_RSS_ANONYMOUS, 1}}},
                         {"file", {{SERIES_RSS_FILE, 1}}},
                         {"shared",
                          {{SERIES_RSS, 1}, {SERIES_RSS_ANONYMOUS, -1}, {SERIES_RSS_FILE, -1}}}}},
    [CHART_ALLOCATION] =
        {"Allocation", SCALE_BYTES, true, MIB, {{"allocated", {{SERIES_ALLOCATED, 1}}, true}}},
    [CHART_MEMORY_LIMIT] = {"Cgroup",
                            SCALE_BYTES,
                            false,
                            MIB,
                            {{"used", {{SERIES_CGROUP_MEMORY_USED, 1}}},
                             {"cache", {{SERIES_CGROUP_MEMORY_CACHE, 1}}},
                             {"limit", {{SERIES_CGROUP_MEMORY_LIMIT, 1}}}}},
    [CHART_CPU_QUOTA] = {"Throttled",
                         SCALE_CORES,
                         false,
                         SECOND / 10,
                         {{"throttled", {{SERIES_CGROUP_THROTTLED, 1}}},
                          {"cpu", {{SERIES_CPU, 1}}},
                          {"quota", {{SERIES_CGROUP_CPU_QUOTA, 1}}}}},
    [CHART_SWAP] = {"Swap", SCALE_BYTES, false, MIB, {{"swap", {{SERIES_SWAP, 1}}}}},
    [CHART_HUGE_PAGES] = {"Huge pages",
                          SCALE_BYTES,
                          false,
                          MIB,
                          {{"all", {{SERIES_RSS_HUGE, 1}, {SERIES_HUGETLB, 1}}},
                           {"transparent", {{SERIES_RSS_HUGE, 1}}},
                           {"hugetlb", {{SERIES_HUGETLB, 1}}}}},
    [CHART_DESCRIPTORS] = {"Descriptors",
                           SCALE_COUNT,
                           false,
                           10,
                           {{"open", {{SERIES_FDS_FULLEST, 1}}},
                            {"limit", {{SERIES_FD_LIMIT, 1}}, .is_ceiling = true}}},
    [CHART_SAMPLES] = {"Samples",
                       SCALE_COUNT,
                       true,
                       10,
                       {{"taken", {{SERIES_SAMPLES, 1}}},
                        {"cut", {{SERIES_CUT, 1}}},
                        {"lost", {{SERIES_LOST, 1}}}}},
    [CHART_COST] = {"Collector", SCALE_CORES, false, SECOND / 50, {{"cpu", {{SERIES_COST, 1}}}}},
};

/* Some slices, spread over the history, stand for it all. */
static bool was_ever_drawn(const struct model *model, const struct chart_kind *kind, int line) {
    enum { LOOKS = 8 };
    size_t count = model->history.slices.count, step = count / LOOKS + 1;
    struct readings readings;
    for (size_t back = 0; back < count; back += step) {
        readings_of_span(model, (struct span){count - back - 1, count - back}, 0, &readings);
        if (chart_line_value(model, &kind->lines[line], &readings) > 0)
            return true;
    }
    return false;
}

bool chart_applies(const struct model *model, enum chart_id chart) {
    enum { QUOTA_LINE = 2 };
    switch (chart) {
    case CHART_PAUSES:
    case CHART_MEMORY_USE:
    case CHART_ALLOCATION:
        return model->host.has_probes;
    case CHART_TURNS:
        return model_has_turns(model);
    case CHART_CPU_QUOTA:
        return was_ever_drawn(model, &charts[chart], QUOTA_LINE) ||
               was_ever_drawn(model, &charts[chart], 0);
    case CHART_DESCRIPTORS:
        return model->catalog.series[SERIES_FDS].name;
    case CHART_MEMORY_LIMIT:
    case CHART_SWAP:
    case CHART_HUGE_PAGES:
        return was_ever_drawn(model, &charts[chart], 0);
    default:
        return true;
    }
}

/* Returns false where the model cannot have the line. */
static bool fit_line(const struct model *model, struct chart_line *line) {
    series_id *first = &line->terms[0].series;
    if (!memory_split_is_known(model)) {
        if (*first == SERIES_RSS_RETAINED)
            return false;
        if (*first == SERIES_RSS && !line->terms[1].sign)
            line->label = "rss sum";
        *first = line->older ?: *first;
    }
    return model->host.has_probes || !line->needs_probes;
}

struct chart_kind chart_kind_of(const struct model *model, int chart) {
    if (chart >= SERIES_FIRST_CUSTOM) {
        const struct series *series = &model->catalog.series[chart];
        const char *name = model_text(model, series->name);
        bool is_time = strcmp(model_text(model, series->unit), "nanoseconds") == 0;
        return (struct chart_kind){name, is_time ? SCALE_CORES : SCALE_COUNT, series->is_flow,
                                   0,    {{name, {{(series_id)chart, 1}}}},   1};
    }
    struct chart_kind kind = charts[chart];
    for (size_t i = 0; i < CHART_MAX_LINES && charts[chart].lines[i].label; i++) {
        kind.lines[kind.line_count] = charts[chart].lines[i];
        kind.line_count += fit_line(model, &kind.lines[kind.line_count]);
    }
    return kind;
}

const struct chart_line *chart_builtin_line(enum chart_id chart, int line) {
    return &charts[chart].lines[line];
}

int chart_for_profile(const struct model *model, const struct profile *profile) {
    if (model_has_host(model))
        return CHART_CPU;
    ptrdiff_t id = SERIES_FIRST_CUSTOM + (profile ? profile - model->catalog.profiles.items : 0);
    return id < SERIES_MAX && model->catalog.series[id].name ? (int)id : SERIES_FIRST_CUSTOM;
}

double chart_line_value(const struct model *model, const struct chart_line *line,
                        const struct readings *readings) {
    double sum = (double)readings->turn_ns[line->figure];
    for (size_t i = 0; i < COUNT_OF(line->terms) && line->terms[i].sign; i++)
        sum += line->terms[i].sign * readings_rate(model, readings, line->terms[i].series);
    return line->terms[1].sign ? MAX(sum, 0) : sum;
}

void chart_read_slices(const struct model *model, struct range range, int32_t pid,
                       reading_list *list) {
    struct slice *const *slices = model->history.slices.items;
    struct span span = history_span(&model->history, range);
    span.first -= span.first && slices[span.first - 1]->to > range.from;
    span.last += span.last < model->history.slices.count && slices[span.last]->from < range.to;
    list->count = 0;
    array_reserve(list, span.last - span.first);
    for (size_t i = span.first; i < span.last; i++)
        if (slices[i]->to > slices[i]->from)
            readings_of_span(model, (struct span){i, i + 1}, pid, &list->items[list->count++]);
}

struct span chart_columns(struct range axis, struct range range, int count) {
    double scale = count / (double)(axis.to - axis.from);
    double from = (double)(range.from - axis.from) * scale;
    double to = (double)(range.to - axis.from) * scale;
    if (to <= 0 || from >= count || count <= 0)
        return (struct span){0, 0};
    double first = CLAMP(round(from), 0, count - 1);
    return (struct span){(size_t)first, (size_t)CLAMP(round(to), first + 1, count)};
}
