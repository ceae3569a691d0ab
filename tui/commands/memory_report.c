/* proftop memory. */
#include "core/analysis/memory_groups.h"
#include "core/analysis/memory_table.h"
#include "core/base/clock.h"
#include "core/base/json.h"
#include "tui/commands/capture.h"
#include "tui/commands/commands.h"
#include "tui/commands/say.h"

/* How long a collector that has just attached gets for its first survey. */
#define SURVEY_PATIENCE (10 * SECOND)

static void add_row(const struct memory_table *table, const struct memory_row *row,
                    struct buffer *out) {
    buffer_format(out, "%9s ", memory_row_amount(row).text);
    if (row->part < PART_RESIDENT_COUNT)
        buffer_format(out, "%5.1f%%", percent(row->bytes, table->whole.bytes));
    else
        buffer_add_text(out, "      ");
    buffer_format(out, " %9s  %-16s %s\n", memory_row_growth(row).text, row->label, row->meaning);
}

static void write_text(const struct memory_table *table, struct buffer *out) {
    struct range range = table->readings.range;
    buffer_format(out, "Memory at the end of %s; ~ marks an estimate\n\n%9s %6s %9s  %s\n",
                  units_format((double)(range.to - range.from), "milliseconds").text, "size",
                  "share", "growth", "part");
    add_row(table, &table->whole, out);
    for (int i = 0; i < table->row_count; i++) {
        if (i && table->rows[i].part >= PART_RESIDENT_COUNT &&
            table->rows[i - 1].part < PART_RESIDENT_COUNT)
            buffer_add_text(out, "\n");
        add_row(table, &table->rows[i], out);
    }
    for (int i = 0; i < table->remark_count; i++)
        buffer_format(out, "%s%s\n", i ? "" : "\n", table->remarks[i].text);
}

static void write_groups(const memory_groups *groups, const char *key, struct buffer *out) {
    if (groups->count)
        buffer_format(out, "\n%9s %6s %9s  %-16s %s\n", "size", "", "growth", "of", key ?: "which");
    array_each (group, groups) {
        struct memory_row row = {.is_estimate = strcmp(group->of, MEMORY_RESIDENT) != 0,
                                 .bytes = group->bytes,
                                 .growth = group->growth};
        buffer_format(out, "%9s %6s %9s  %-16s %s\n", memory_row_amount(&row).text, "",
                      memory_row_growth(&row).text, group->of, group->name.text);
    }
}

static void add_groups(cJSON *report, const memory_groups *groups) {
    cJSON *list = cJSON_AddArrayToObject(report, "groups");
    array_each (group, groups) {
        cJSON *item = json_append_object(list);
        cJSON_AddStringToObject(item, "name", group->name.text);
        cJSON_AddStringToObject(item, "of", group->of);
        json_add_integer(item, "bytes", group->bytes);
        json_add_integer(item, "growth", group->growth);
    }
}

static void add_cgroup(cJSON *report, const int64_t *values) {
    cJSON *memory = values[SERIES_CGROUP_MEMORY_LIMIT]
                        ? cJSON_AddObjectToObject(report, "cgroup_memory")
                        : cJSON_AddNullToObject(report, "cgroup_memory");
    if (cJSON_IsObject(memory)) {
        json_add_integer(memory, "limit", values[SERIES_CGROUP_MEMORY_LIMIT]);
        json_add_integer(memory, "used", values[SERIES_CGROUP_MEMORY_USED]);
        json_add_integer(memory, "cache", values[SERIES_CGROUP_MEMORY_CACHE]);
    }
    cJSON *cpu = values[SERIES_CGROUP_CPU_QUOTA] || values[SERIES_CGROUP_THROTTLED]
                     ? cJSON_AddObjectToObject(report, "cgroup_cpu")
                     : cJSON_AddNullToObject(report, "cgroup_cpu");
    if (cJSON_IsObject(cpu)) {
        cJSON_AddNumberToObject(cpu, "quota_cores",
                                (double)values[SERIES_CGROUP_CPU_QUOTA] / SECOND);
        json_add_integer(cpu, "periods", values[SERIES_CGROUP_PERIODS]);
        json_add_integer(cpu, "throttled_periods", values[SERIES_CGROUP_THROTTLED_PERIODS]);
        json_add_integer(cpu, "throttled_ns", values[SERIES_CGROUP_THROTTLED]);
    }
}

static void add_processes(cJSON *report, const struct model *model,
                          const struct process_choice *processes) {
    cJSON *list = cJSON_AddArrayToObject(report, "processes");
    array_each (process, &processes->list) {
        if (!process->rss)
            continue;
        cJSON *item = json_append_object(list);
        json_add_integer(item, "pid", process->task.pid);
        cJSON_AddStringToObject(item, "name", model_text(model, process->task.process));
        json_add_integer(item, "rss", rounded(process->rss));
        json_add_integer(item, "adds", rounded(process->rss - process->duplicates));
    }
}

static void write_json(const struct memory_table *table, const struct model *model,
                       const struct process_choice *processes, const memory_groups *groups,
                       struct buffer *out) {
    const struct readings *readings = &table->readings;
    cJSON *report = cJSON_CreateObject();
    json_add_integer(report, "range_ms", readings->range.to - readings->range.from);
    json_add_integer(report, "resident", table->whole.bytes);
    json_add_integer(report, "growth", table->whole.growth);
    json_add_integer(report, "rss_sum", readings->values[SERIES_RSS]);
    cJSON_AddBoolToObject(report, "counts_shared_once", memory_split_is_known(model));
    cJSON *parts = cJSON_AddObjectToObject(report, "parts");
    cJSON *besides = cJSON_AddObjectToObject(report, "besides");
    for (const struct memory_row *row = table->rows; row < table->rows + table->row_count; row++) {
        cJSON *part =
            cJSON_AddObjectToObject(row->part < PART_RESIDENT_COUNT ? parts : besides, row->key);
        json_add_integer(part, "bytes", row->bytes);
        json_add_integer(part, "growth", row->growth);
        cJSON_AddBoolToObject(part, "estimate", row->is_estimate);
    }
    if (memory_split_is_known(model)) {
        json_add_integer(report, "ended_stacks", readings->values[SERIES_ENDED_STACKS]);
        json_add_integer(report, "unsurveyed", readings->values[SERIES_UNSURVEYED]);
        add_cgroup(report, readings->values);
    }
    add_processes(report, model, processes);
    add_groups(report, groups);
    json_print_and_delete(report, out);
    buffer_add_text(out, "\n");
}

static int print_chosen(const struct options *options, const struct model *model,
                        struct range range, const struct process_choice *processes) {
    struct memory_table table;
    memory_table_fill_chosen(&table, model, range, processes);
    if (!table.readings.values[SERIES_RSS]) {
        say(processes->pids.count
                ? "the processes that pass --tag have ended; give a time before that with --to"
                : "no memory was read: the program ended before the first look, a quarter second "
                  "in");
        return EXIT_FAILURE;
    }
    struct buffer text = {0};
    memory_groups groups = {0};
    memory_groups_list(model, range, processes, &options->tags, options->group_key, &groups);
    if (tag_filter_part(&options->tags, false).count)
        say("only process, pid and title narrow the parts; other tags narrow the sampled memory "
            "that follows them");
    if (options->as_json) {
        write_json(&table, model, processes, &groups, &text);
    } else {
        write_text(&table, &text);
        write_groups(&groups, options->group_key, &text);
    }
    array_free(&groups);
    return say_result(&text);
}

static int print(const struct capture *capture) {
    const struct options *options = capture->options;
    const struct model *model = capture->source.model;
    if (!model_has_host(model)) {
        say("this file has a profile but no readings of memory; use proftop report");
        return EXIT_FAILURE;
    }
    struct range range = {-RANGE_END, source_last_time_alive(&capture->source)};
    struct process_choice processes;
    int status = EXIT_FAILURE;
    cli_query_check_tags(options, model);
    if (process_choice_make(&processes, model, range, capture->source.pid, &options->tags))
        status = print_chosen(options, model, range, &processes);
    else
        say("no process passes --tag; --group process, pid or title lists them");
    process_choice_free(&processes);
    return status;
}

static bool is_surveyed(const struct source *source) {
    size_t count = source->model->history.slices.count;
    struct readings readings;
    readings_of_span(source->model, (struct span){count - (count > 0), count}, source->pid,
                     &readings);
    return readings.values[SERIES_RSS] && !readings.values[SERIES_UNSURVEYED];
}

/* A snapshot of a process that we attach to would otherwise end before its pages are read. */
static void await_survey(struct capture *capture) {
    const struct options *options = capture->options;
    if (!capture->source.is_attached || capture->source.has_command || options->duration_ms)
        return;
    int64_t close_at = capture->close_at;
    capture->close_at = MAX(close_at, clock_now() + SURVEY_PATIENCE);
    while (!is_surveyed(&capture->source) && capture_step(capture)) {
    }
    capture->close_at = close_at;
}

int memory_report_run(const struct options *options) {
    struct capture capture;
    struct error error;
    bool is_done = capture_begin(&capture, options, true, &error);
    if (is_done) {
        await_survey(&capture);
        is_done = capture_finish(&capture, &error);
    }
    int status = is_done ? print(&capture) : say_error(&error, EXIT_FAILURE);
    capture_end(&capture);
    return status;
}
