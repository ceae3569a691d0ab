#include "core/analysis/turn_summary.h"
#include "core/base/clock.h"
#include "core/base/json.h"
#include "tui/commands/slow.h"

static void add_milliseconds(cJSON *object, const char *key, int64_t nanoseconds) {
    cJSON_AddNumberToObject(object, key, (double)nanoseconds / MILLISECOND);
}

static void add_text_or_null(cJSON *object, const char *key, const char *text) {
    cJSON_AddItemToObject(object, key, *text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

static void add_clock_time(cJSON *object, const char *key, const struct model *model,
                           int64_t time) {
    struct clock_text text = {""};
    if (model_has_clock(model))
        text = clock_time_rfc3339(model_clock_time(model, time));
    add_text_or_null(object, key, text.text);
}

/* What was not measured is null, never 0. */
static void add_figure(cJSON *object, const char *key, int64_t nanoseconds, bool is_known) {
    if (is_known)
        add_milliseconds(object, key, nanoseconds);
    else
        cJSON_AddNullToObject(object, key);
}

static void add_figures(cJSON *object, const struct turn_histogram *histogram) {
    json_add_integer(object, "count", histogram->count);
    add_figure(object, "p50_ms", turn_histogram_percentile(histogram, 50), histogram->count);
    add_figure(object, "p99_ms", turn_histogram_percentile(histogram, 99), histogram->count);
    add_figure(object, "max_ms", histogram->max_ns, histogram->count || histogram->max_ns);
    add_milliseconds(object, "total_ms", histogram->total_ns);
}

static void add_tags(cJSON *object, const struct model *model, tags_id tags) {
    cJSON *members = cJSON_AddObjectToObject(object, "tags");
    struct tag_list list = tags_list(&model->tags, tags);
    array_each (tag, &list)
        cJSON_AddStringToObject(members, model_text(model, tag->key),
                                model_text(model, tag->value));
}

static void add_stack(cJSON *object, const struct slow_report *report, stack_id stack) {
    const struct model *model = report->query.model;
    cJSON *list = cJSON_AddArrayToObject(object, "stack");
    stack_lines lines = {0};
    resolver_list_lines(model, stack, report->form, &lines);
    array_each (line, &lines) {
        name_id function = (*line)->function;
        const char *name = function ? model_text(model, function) : FRAME_NAME_UNKNOWN;
        cJSON_AddItemToArray(list, cJSON_CreateString(name));
    }
    array_free(&lines);
}

static void fill_turn(cJSON *object, const struct slow_report *report, const struct turn *turn) {
    const struct model *model = report->query.model;
    json_add_integer(object, "pid", turn->task.pid);
    json_add_integer(object, "tid", turn->task.tid);
    cJSON_AddStringToObject(object, "thread", model_text(model, turn->task.thread));
    cJSON_AddStringToObject(object, "process", model_text(model, turn->task.process));
    add_text_or_null(object, "span", turn_span_name(model, turn));
    add_clock_time(object, "start", model, turn->start_us / 1000);
    add_milliseconds(object, "ms", turn->length_ns);
    add_milliseconds(object, "cpu_ms", turn->cpu_ns);
    add_text_or_null(object, "on", turn_target(model, turn));
    cJSON_AddBoolToObject(object, "running", turn->flags & TURN_RUNNING);
    cJSON_AddBoolToObject(object, "unproven", turn->flags & TURN_UNPROVEN);
    cJSON_AddBoolToObject(object, "cut_off", turn->flags & TURN_CUT_OFF);
    cJSON_AddBoolToObject(object, "estimated", turn->flags & TURN_ESTIMATED);
    cJSON_AddBoolToObject(object, "nested", turn->flags & TURN_NESTED);
    if (report->query.group_key)
        cJSON_AddStringToObject(
            object, "group",
            tag_group_name(model, report->query.group_key, &turn->task, turn->tags, true).text);
    add_tags(object, model, turn->tags);
    add_stack(object, report, turn->stack);
    cJSON *samples = cJSON_AddArrayToObject(object, "samples");
    for (size_t i = 0; i < turn->sample_count; i++) {
        cJSON *sample = json_append_object(samples);
        add_milliseconds(sample, "ms", turn->samples[i].value_ns);
        add_tags(sample, model, turn->samples[i].tags);
        add_stack(sample, report, turn->samples[i].stack);
    }
}

static void add_histogram(cJSON *root, const struct turn_histogram *histogram) {
    struct turn_bar bars[TURN_MAX_BARS];
    size_t count = turn_histogram_bars(histogram, TURN_MAX_BARS, bars);
    cJSON *list = cJSON_AddArrayToObject(root, "histogram");
    for (size_t i = 0; i < count; i++) {
        cJSON *bar = json_append_object(list);
        add_milliseconds(bar, "from_ms", bars[i].from_ns);
        add_milliseconds(bar, "to_ms", bars[i].to_ns);
        json_add_integer(bar, "count", bars[i].count);
    }
}

void slow_write_json(const struct slow_report *report, struct buffer *out) {
    const struct slow_turns *turns = &report->turns;
    const struct model *model = report->query.model;
    cJSON *root = cJSON_CreateObject();
    add_figures(root, &turns->histogram);
    add_clock_time(root, "from", model, turns->covered.from);
    add_clock_time(root, "to", model, turns->covered.to);
    add_text_or_null(root, "incomplete", report->gap.message);
    add_histogram(root, &turns->histogram);
    cJSON *groups = report->query.group_key ? cJSON_AddArrayToObject(root, "groups") : NULL;
    array_each (group, &turns->groups) {
        cJSON *item = json_append_object(groups);
        cJSON_AddStringToObject(item, "name", names_text(&turns->group_names, group->name));
        add_figures(item, &group->histogram);
    }
    cJSON *slowest = cJSON_AddArrayToObject(root, "slowest");
    array_each (turn, &turns->slowest)
        fill_turn(json_append_object(slowest), report, turn);
    json_add_integer(root, "omitted", (int64_t)turns->omitted);
    json_add_integer(root, "forgotten", turns->forgotten);
    json_print_and_delete(root, out);
    buffer_add_text(out, "\n");
}
