/* proftop threads. */
#include "core/analysis/slow_turns.h"
#include "core/analysis/threads.h"
#include "core/analysis/turn_coverage.h"
#include "core/base/json.h"
#include "core/formats/text.h"
#include "tui/commands/capture.h"
#include "tui/commands/commands.h"
#include "tui/commands/say.h"

/* A place in the listing. Without --group, all have the group "". */
struct listed_thread {
    const struct thread_row *row;
    name_id group;
};

struct listing {
    const struct model *model;
    thread_rows rows;
    struct range range; /* The rows have their states at its end, and their counters over it. */
    enum stack_form form;
    struct names groups;
    ARRAY(struct listed_thread) order;
};

static void list_living(struct listing *listing, const struct sample_filter *filter, int64_t time) {
    const struct model *model = listing->model;
    struct range range = {-RANGE_END, time};
    thread_rows *rows = &listing->rows;
    threads_in_range(model, range, filter, rows);
    listing->range = history_snap(&model->history, range);
    array_keep(row, rows, row->state != STATE_ENDED);
    if (filter->tags->slower_than.is_set)
        slow_turns_keep_threads(model, time, filter->tags->slower_than.asked_ns, rows);
}

static int compare_groups(const void *left, const void *right, void *groups) {
    const struct listed_thread *a = left, *b = right;
    return strcmp(names_text(groups, a->group), names_text(groups, b->group))
               ?: ORDER(a->row, b->row);
}

static void put_in_order(struct listing *listing, const char *key) {
    array_each (row, &listing->rows) {
        name_id group = NAME_NONE;
        if (key)
            group =
                names_intern(&listing->groups,
                             tag_group_name(listing->model, key, &row->task, row->tags, true).text);
        array_push(&listing->order, (struct listed_thread){row, group});
    }
    if (listing->order.count)
        qsort_r(listing->order.items, listing->order.count, sizeof *listing->order.items,
                compare_groups, &listing->groups);
}

static cJSON *stack_json(const struct listing *listing, name_id group, stack_id stack) {
    stack_lines lines = {0};
    resolver_list_lines(listing->model, stack, listing->form, &lines);
    cJSON *list = cJSON_CreateArray();
    if (group)
        cJSON_AddItemToArray(list, cJSON_CreateString(names_text(&listing->groups, group)));
    array_each (line, &lines) {
        name_id function = (*line)->function;
        const char *name = function ? model_text(listing->model, function) : FRAME_NAME_UNKNOWN;
        cJSON_AddItemToArray(list, cJSON_CreateString(name));
    }
    array_free(&lines);
    return list;
}

static cJSON *thread_json(const struct listing *listing, const struct listed_thread *listed) {
    const struct thread_row *row = listed->row;
    const struct model *model = listing->model;
    cJSON *thread = cJSON_CreateObject();
    json_add_integer(thread, "pid", row->task.pid);
    json_add_integer(thread, "tid", row->task.tid);
    cJSON_AddStringToObject(thread, "name", model_text(model, row->task.thread));
    cJSON_AddStringToObject(thread, "process", model_text(model, row->task.process));
    name_id title = thread_row_title(model, row);
    cJSON_AddItemToObject(
        thread, "title", title ? cJSON_CreateString(model_text(model, title)) : cJSON_CreateNull());
    cJSON_AddStringToObject(thread, "state", thread_state_name(row->state));
    json_add_integer(thread, "state_ms", MAX(listing->range.to - row->since, 0));
    cJSON_AddBoolToObject(thread, "state_ms_is_lower_bound", row->began_earlier);
    cJSON_AddItemToObject(thread, "blocked_by",
                          row->blocked_by ? cJSON_CreateNumber(row->blocked_by)
                                          : cJSON_CreateNull());
    cJSON_AddItemToObject(thread, "lock",
                          row->lock ? cJSON_CreateString(model_text(model, row->lock))
                                    : cJSON_CreateNull());
    name_id on = tags_value(&model->tags, row->tags, names_find(&model->names, TAG_ON));
    cJSON_AddItemToObject(thread, "on",
                          on ? cJSON_CreateString(model_text(model, on)) : cJSON_CreateNull());
    json_add_integer(thread, "range_ms", listing->range.to - listing->range.from);
    json_add_integer(thread, "cpu_ns", row->cpu_ns);
    json_add_integer(thread, "runnable_ns", row->runnable_ns);
    json_add_integer(thread, "switches", row->switches);
    json_add_integer(thread, "faults", row->faults);
    cJSON_AddItemToObject(thread, "stack", stack_json(listing, listed->group, row->stack));
    cJSON_AddItemToObject(thread, "created_by", stack_json(listing, NAME_NONE, row->created_by));
    cJSON *tags = cJSON_AddObjectToObject(thread, "tags");
    struct tag_list list = tags_list(&model->tags, row->tags);
    array_each (tag, &list)
        cJSON_AddStringToObject(tags, model_text(model, tag->key), model_text(model, tag->value));
    return thread;
}

/* Each thread has a line of its own, for grep. */
static void write_json(const struct listing *listing, struct buffer *out) {
    buffer_add_text(out, "[");
    array_each (listed, &listing->order) {
        buffer_add_text(out, listed == listing->order.items ? "" : ",\n ");
        json_print_and_delete(thread_json(listing, listed), out);
    }
    buffer_add_text(out, "]\n");
}

static void write_text(const struct listing *listing, struct buffer *out) {
    name_id group = NAME_NONE;
    buffer_text(out);
    array_each (listed, &listing->order) {
        buffer_add_text(out, listed == listing->order.items ? "" : "\n");
        if (listed->group != group)
            buffer_format(out, "%s\n\n", names_text(&listing->groups, group = listed->group));
        text_write_thread(listing->model, &listing->rows, listed->row, listing->range.to,
                          listing->form, out);
    }
}

static int print(const struct capture *capture) {
    const struct model *model = capture->source.model;
    if (!model_has_host(model)) {
        say("this file has a profile but no thread states; use proftop report --group thread");
        return EXIT_FAILURE;
    }
    struct error error;
    if (capture->options->tags.slower_than.is_set) {
        if (!turn_coverage_check_source(model, &error))
            return say_error(&error, EXIT_FAILURE);
        if (!turn_coverage_is_whole(model, RANGE_ALL, capture->cli_query.pid, &error))
            say("%s", error.message);
    }
    struct listing listing = {model, .form = stack_form_of(capture->options->hides_inlined,
                                                           capture->options->folds_runtime,
                                                           capture->options->shows_interpreter)};
    struct sample_filter filter = cli_query_filter(&capture->cli_query);
    struct buffer text = {0}, deadlock = {0};
    list_living(&listing, &filter, source_last_time_alive(&capture->source));
    cli_query_check_tags(capture->options, model);
    names_init(&listing.groups);
    put_in_order(&listing, capture->options->group_key);
    threads_find_deadlock(model, &listing.rows, listing.range.to, &deadlock);
    if (capture->options->as_json) {
        if (deadlock.count)
            say("deadlock: %s", deadlock.items);
        write_json(&listing, &text);
    } else {
        if (deadlock.count)
            buffer_format(&text, "deadlock: %s\n\n", deadlock.items);
        write_text(&listing, &text);
    }
    array_free(&deadlock);
    array_free(&listing.rows);
    array_free(&listing.order);
    names_free(&listing.groups);
    return say_result(&text);
}

int thread_list_run(const struct options *options) {
    struct capture capture;
    struct error error;
    int status = capture_begin(&capture, options, true, &error) && capture_finish(&capture, &error)
                     ? print(&capture)
                     : say_error(&error, EXIT_FAILURE);
    capture_end(&capture);
    return status;
}
