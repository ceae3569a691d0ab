#include "core/analysis/coverage.h"
#include "core/analysis/memory_split.h"
#include "core/analysis/threads.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/base/units.h"
#include "core/findings/findings.h"
#include "tui/serve/pages.h"

/* A flow is a counter since the collector started, and time is in seconds. */
static const struct {
    const char *name, *help;
    bool needs_probes;
    const char *probe; /* Which; NULL where the program reports it. */
} metrics[SERIES_BUILTIN_COUNT] = {
    [SERIES_CPU] = {"cpu_seconds_total", "CPU time, user and system."},
    [SERIES_RSS] = {"rss_bytes", "Resident memory; a page that processes share counts once."},
    [SERIES_RSS_ANONYMOUS] = {"rss_anonymous_bytes", "Resident memory that no file backs."},
    [SERIES_RSS_FILE] = {"rss_file_bytes", "Resident memory that files back."},
    [SERIES_HEAP] = {"heap_bytes", "Heap in use, estimated from samples.", true, "heap"},
    [SERIES_MAPPED] = {"mapped_bytes", "Memory that the program has mapped itself.", true, "mmap"},
    [SERIES_ALLOCATED] = {"allocated_bytes_total", "Heap allocated, estimated from samples.", true,
                          "heap"},
    [SERIES_THREADS] = {"threads", "Threads alive."},
    [SERIES_THREADS_RUNNING] = {"threads_running", "Threads on a CPU."},
    [SERIES_THREADS_RUNNABLE] = {"threads_runnable", "Threads waiting for a CPU."},
    [SERIES_THREADS_DISK] = {"threads_disk", "Threads waiting for a disk."},
    [SERIES_PAUSED] = {"paused_seconds_total", "Time in pauses, such as a garbage collector's.",
                       true},
    [SERIES_STALLED_CPU] = {"stalled_cpu_seconds_total", "Time that threads waited for a CPU."},
    [SERIES_STALLED_DISK] = {"stalled_disk_seconds_total", "Time that threads waited for a disk."},
    [SERIES_FDS] = {"fds", "Open descriptors."},
    [SERIES_FDS_FULLEST] = {"fds_fullest", "Open descriptors of the process nearest its limit."},
    [SERIES_FD_LIMIT] = {"fd_limit", "That process's soft limit on descriptors."},
    [SERIES_SAMPLES] = {"samples_total", "Samples taken."},
    [SERIES_LOST] = {"samples_lost_total", "Samples lost."},
    [SERIES_CUT] = {"stacks_cut_total", "Stacks that were cut short."},
    [SERIES_UNREAD] = {"stacks_unread_total", "Stacks that lack some of their Python frames."},
    [SERIES_RSS_HUGE] = {"transparent_huge_bytes", "Resident memory in transparent huge pages."},
    [SERIES_HUGETLB] = {"hugetlb_bytes", "Reserved huge pages in use, which are not in the RSS."},
    [SERIES_SWAP] = {"swap_bytes", "Private memory that is swapped out."},
    [SERIES_PAGE_TABLES] = {"page_table_bytes", "The kernel's page tables for the program."},
    [SERIES_ENDED_STACKS] = {"ended_thread_stacks", "Stacks of ended threads: unjoined or cached."},
    [SERIES_UNSURVEYED] = {"unsurveyed_processes", "Processes whose pages have not been read."},
    [SERIES_CGROUP_MEMORY_LIMIT] = {"cgroup_memory_limit_bytes", "The cgroup's memory limit."},
    [SERIES_CGROUP_MEMORY_USED] = {"cgroup_memory_used_bytes", "What counts against that limit."},
    [SERIES_CGROUP_MEMORY_CACHE] = {"cgroup_memory_cache_bytes", "The file cache within that."},
    [SERIES_CGROUP_CPU_QUOTA] = {"cgroup_cpu_quota_cores", "The cgroup's CPU quota."},
    [SERIES_CGROUP_PERIODS] = {"cgroup_cpu_periods_total", "Periods of the quota in which it ran."},
    [SERIES_CGROUP_THROTTLED_PERIODS] = {"cgroup_cpu_throttled_periods_total",
                                         "Periods in which the quota ran out."},
    [SERIES_CGROUP_THROTTLED] = {"cgroup_cpu_throttled_seconds_total",
                                 "Time that the quota kept it off the CPUs, summed over them."},
    [SERIES_COST] = {"collector_cpu_seconds_total", "CPU time of proftop's collector."},
};

void metrics_declare(const char *name, const char *type, const char *help, struct buffer *out) {
    buffer_format(out, "# HELP proftop_%s %s\n# TYPE proftop_%s %s\n", name, help, name, type);
}

static void declare(const char *name, bool is_counter, const char *help, struct buffer *out) {
    metrics_declare(name, is_counter ? "counter" : "gauge", help, out);
}

/* Names have no control characters, so only these two need escaping. */
void metrics_add_label(const char *label, const char *text, struct buffer *out) {
    buffer_format(out, "%s=\"", label);
    for (; *text; text++)
        buffer_format(out, *text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
    buffer_add_text(out, "\"");
}

static void add_labelled(const char *name, const char *label, const char *text, double value,
                         struct buffer *out) {
    buffer_format(out, "proftop_%s{", name);
    metrics_add_label(label, text, out);
    buffer_format(out, "} %.15g\n", value);
}

static void add_plain(const char *name, bool is_counter, const char *help, double value,
                      struct buffer *out) {
    declare(name, is_counter, help, out);
    buffer_format(out, "proftop_%s %.15g\n", name, value);
}

static double value_of(const struct model *model, const struct readings *readings, size_t id) {
    const struct series *series = &model->catalog.series[id];
    int64_t nanoseconds = units_nanoseconds(model_text(model, series->unit));
    double value =
        (double)memory_split_level(readings, (series_id)id) / (double)MAX(series->scale, 1);
    return nanoseconds ? value * (double)nanoseconds / (double)SECOND : value;
}

static void add_meters(const struct model *model, const struct readings *readings, bool is_counter,
                       struct buffer *out) {
    const char *name = is_counter ? "meter_events_total" : "meter_value";
    size_t start = out->count;
    for (size_t id = SERIES_FIRST_CUSTOM; id < SERIES_MAX; id++) {
        const struct series *series = &model->catalog.series[id];
        if (!series->name || series->is_flow != is_counter)
            continue;
        if (out->count == start)
            declare(name, is_counter, "A meter of the program's own.", out);
        add_labelled(name, "name", model_text(model, series->name), value_of(model, readings, id),
                     out);
    }
}

static void add_thread_states(const struct model *model, int32_t pid, struct buffer *out) {
    thread_rows rows = {0};
    double counts[STATE_COUNT] = {0};
    threads_alive_at(model, history_end(&model->history), &(struct sample_filter){.pid = pid},
                     &rows);
    array_each (row, &rows)
        counts[row->state]++;
    array_free(&rows);
    declare("threads_by_state", false, "Threads in each state.", out);
    for (enum thread_state state = STATE_RUNNING; state < STATE_ENDED; state++)
        add_labelled("threads_by_state", "state", thread_state_name(state), counts[state], out);
}

/* Every kind is there, so that an alert has a zero to come back to. */
static void add_problems(const struct model *model, int32_t pid, struct buffer *out) {
    struct findings findings = {0};
    double counts[FINDING_KIND_COUNT] = {0};
    findings_update(&findings, &(struct findings_query){model, findings_recent_range(model), pid,
                                                        .skips_changes = true});
    array_each (finding, &findings.list)
        counts[finding->kind] += finding->is_problem && finding->is_open;
    findings_free(&findings);
    declare("problems", false, "Problems that proftop why finds open now.", out);
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        add_labelled("problems", "kind", finding_kind_name(kind), counts[kind], out);
}

static void add_memory_parts(const struct readings *readings, struct buffer *out) {
    struct memory_split split = memory_split_of(readings);
    declare("rss_part_bytes", false, "The parts of the resident memory, which add up to it.", out);
    /* A part that nothing measures is left out, like any other that is empty. */
    for (enum memory_part part = 0; part < PART_RESIDENT_COUNT; part++)
        if (split.parts[part])
            add_labelled("rss_part_bytes", "part", memory_parts[part].key,
                         (double)split.parts[part], out);
}

static bool is_measured(const struct source *source, size_t id, const int64_t *values) {
    int64_t value = values[id];
    if (id >= SERIES_CGROUP_MEMORY_LIMIT && id <= SERIES_CGROUP_MEMORY_CACHE)
        return values[SERIES_CGROUP_MEMORY_LIMIT];
    if (id >= SERIES_CGROUP_CPU_QUOTA && id <= SERIES_CGROUP_THROTTLED)
        return value || values[SERIES_CGROUP_CPU_QUOTA];
    if (!metrics[id].needs_probes)
        return true;
    struct omission omission = coverage_of_probe(source->model, source->pid, metrics[id].probe);
    return !omission.cause || (omission.is_partial && value);
}

void metrics_write(const struct source *source, const char *input, struct buffer *out) {
    const struct model *model = source->model;
    add_plain("up", false, "Whether the program is running and watched.", source_is_running(source),
              out);
    /* The last numbers of a program that has gone would pass for current ones. */
    if (source->state == SOURCE_ENDED || source->has_pid_ended || !model_has_host(model))
        return;
    declare("program_info", false, "The program that is watched.", out);
    add_labelled("program_info", "name", model_text(model, source_program_name(source)), 1, out);
    add_plain("start_time_seconds", false, "When watching began, since 1970.",
              (double)model->host.started / 1000, out);
    if (!model->history.slices.count)
        return;
    struct readings readings;
    readings_of_range(model, RANGE_ALL, source->pid, &readings);
    for (size_t id = 0; id < COUNT_OF(metrics); id++)
        if (metrics[id].name && model->catalog.series[id].name &&
            is_measured(source, id, readings.values))
            add_plain(metrics[id].name, model->catalog.series[id].is_flow, metrics[id].help,
                      value_of(model, &readings, id), out);
    if (memory_split_is_known(model))
        add_memory_parts(&readings, out);
    add_thread_states(model, source->pid, out);
    add_problems(model, source->pid, out);
    turn_metrics_write(model, source->pid, out);
    if (omission_is_total(coverage_of_probe(model, source->pid, NULL)))
        return;
    add_meters(model, &readings, false, out);
    add_meters(model, &readings, true, out);
}
