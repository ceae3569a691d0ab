#include "core/analysis/memory_table.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    CACHED_STACKS = 5, /* glibc keeps 40 MiB of joined threads' stacks: five of the usual size. */
    NEARLY_FULL_PERCENT = 90,
    MAX_SLICES_TO_SURVEY = 64,
};

__attribute__((format(printf, 3, 4))) static void remark(struct memory_table *table,
                                                         bool is_warning, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    struct memory_remark *added = &table->remarks[table->remark_count++];
    added->is_warning = is_warning;
    vsnprintf(added->text, sizeof added->text, format, arguments);
    va_end(arguments);
}

static struct amount bytes(int64_t value) {
    return units_format((double)value, "bytes");
}

static struct amount marked(const char *mark, int64_t value) {
    struct amount amount;
    snprintf(amount.text, sizeof amount.text, "%s%.30s", mark, bytes(value).text);
    return amount;
}

struct amount memory_row_amount(const struct memory_row *row) {
    return marked(row->is_estimate && row->bytes ? "~" : "", row->bytes);
}

struct amount memory_row_growth(const struct memory_row *row) {
    return row->growth ? marked(row->growth > 0 ? "+" : "", row->growth) : (struct amount){""};
}

static void remark_on_cgroup(struct memory_table *table, const int64_t *values) {
    int64_t limit = values[SERIES_CGROUP_MEMORY_LIMIT], used = values[SERIES_CGROUP_MEMORY_USED];
    int64_t cache = values[SERIES_CGROUP_MEMORY_CACHE], quota = values[SERIES_CGROUP_CPU_QUOTA];
    int64_t periods = values[SERIES_CGROUP_PERIODS];
    struct amount throttled = units_format((double)values[SERIES_CGROUP_THROTTLED], "nanoseconds");
    bool was_throttled = values[SERIES_CGROUP_THROTTLED];
    if (limit)
        remark(table, percent(wrapping_subtract(used, cache), limit) >= NEARLY_FULL_PERCENT,
               "The cgroup uses %s of its %s (%.0f%%); %s of that is file cache.", bytes(used).text,
               bytes(limit).text, percent(used, limit), bytes(cache).text);
    if (quota && was_throttled)
        remark(table, true, "Its CPU quota of %.0f%% throttled it for %s, in %.0f%% of periods.",
               percent(quota, SECOND), throttled.text,
               MIN(percent(values[SERIES_CGROUP_THROTTLED_PERIODS], periods), 100));
    else if (quota)
        remark(table, false, "Its CPU quota of %.0f%% did not throttle it.",
               percent(quota, SECOND));
    else if (was_throttled)
        remark(table, true, "The CPU quota of a cgroup above it throttled it for %s.",
               throttled.text);
}

static void add_remarks(struct memory_table *table, const struct model *model) {
    const int64_t *values = table->readings.values;
    remark_on_cgroup(table, values);
    if (values[SERIES_ENDED_STACKS] > CACHED_STACKS)
        remark(table, true, "%" PRId64 " stacks are of ended threads: never joined, or cached.",
               values[SERIES_ENDED_STACKS]);
    if (values[SERIES_UNSURVEYED])
        remark(table, false,
               "Rough: the pages of %" PRId64 " process%s are unread (new, or no access).",
               values[SERIES_UNSURVEYED], values[SERIES_UNSURVEYED] == 1 ? "" : "es");
    if (!memory_split_is_known(model) && !table->readings.pid)
        remark(table, false, "Version 0.1.0 sums RSS over processes, so shared pages repeat.");
    else if (table->whole.bytes != values[SERIES_RSS])
        remark(table, false, "Shared pages count once; the processes' RSS sums to %s.",
               bytes(values[SERIES_RSS]).text);
}

/* A launched program starts with nothing. Otherwise the start is the first slice that is no rougher
 * than the end, so that a survey's arrival does not pass for growth. */
static struct span start_of_growth(const struct model *model, struct span span,
                                   const struct process_choice *processes,
                                   const struct readings *end) {
    struct span start = {0};
    if (!span.last ||
        (!span.first && model->host.has_probes && model->history.slices.items[0]->from <= 0))
        return start;
    size_t first = span.first - (span.first > 0);
    for (size_t i = first; i < MIN(span.last, first + MAX_SLICES_TO_SURVEY); i++) {
        struct readings readings;
        start = (struct span){i, i + 1};
        readings_of_processes(model, start, processes, &readings);
        if (readings.values[SERIES_UNSURVEYED] <= end->values[SERIES_UNSURVEYED])
            break;
    }
    return start;
}

static int compare_rows(const void *left, const void *right) {
    const struct memory_row *a = left, *b = right;
    bool are_resident = a->part < PART_RESIDENT_COUNT && b->part < PART_RESIDENT_COUNT;
    return (are_resident ? ORDER(b->bytes, a->bytes) : 0) ?: ORDER(a->part, b->part);
}

void memory_table_fill(struct memory_table *table, const struct model *model, struct range range,
                       int32_t pid) {
    memory_table_fill_chosen(table, model, range, &(struct process_choice){pid});
}

void memory_table_fill_chosen(struct memory_table *table, const struct model *model,
                              struct range range, const struct process_choice *processes) {
    struct span span = history_span(&model->history, range);
    *table = (struct memory_table){.last = {span.last - (span.last > span.first), span.last}};
    struct readings at_start;
    readings_of_processes(model, span, processes, &table->readings);
    table->first = start_of_growth(model, span, processes, &table->readings);
    readings_of_processes(model, table->first, processes, &at_start);
    struct memory_split now = memory_split_of(&table->readings);
    struct memory_split before = memory_split_of(&at_start);
    table->whole = (struct memory_row){
        .key = "resident",
        .label = "resident",
        .meaning = processes->pid                  ? "this process's RSS"
                   : !memory_split_is_known(model) ? "summed over processes"
                   : processes->pids.count         ? "what these processes add to older ones"
                                                   : "all processes together",
        .bytes = now.resident,
        .growth = wrapping_subtract(now.resident, before.resident),
    };
    for (enum memory_part part = 0; part < PART_COUNT; part++) {
        struct memory_part_kind kind = memory_parts[part];
        if (part == PART_OTHER_ANONYMOUS && !memory_split_is_known(model))
            kind = (struct memory_part_kind){kind.key, "anonymous", "heap, stacks and mappings"};
        if (now.parts[part] || before.parts[part])
            table->rows[table->row_count++] =
                (struct memory_row){part,
                                    kind.key,
                                    kind.label,
                                    kind.meaning,
                                    kind.is_estimate,
                                    now.parts[part],
                                    wrapping_subtract(now.parts[part], before.parts[part])};
    }
    qsort(table->rows, (size_t)table->row_count, sizeof *table->rows, compare_rows);
    add_remarks(table, model);
}
