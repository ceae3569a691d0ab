#include "core/findings/telling.h"

#include "core/analysis/coverage.h"
#include "core/analysis/memory_split.h"
#include "core/analysis/resolver.h"
#include "core/analysis/threads.h"
#include "core/analysis/time_range.h"
#include "core/analysis/waits.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/findings/by_tag.h"

#include <math.h>

enum { WIDTH = 80, SHORT_RANGE_MS = 5000, MOST_GROUPS_TOLD = 5 };

static struct clock_text time_text(const struct model *model, int64_t time) {
    return clock_time_dated(model_clock_time(model, time), CLOCK_SECONDS, clock_time_now());
}

struct phrase finding_tell_time(const struct model *model, const struct finding *finding) {
    struct amount length = units_duration(range_length(finding->range));
    if (!model_has_clock(model))
        return phrase_of("for %s", length.text);
    if (finding->is_open)
        return phrase_of("since %s, for %s", time_text(model, finding->range.from).text,
                         length.text);
    return phrase_of("from %s, and over", time_range_describe(model, finding->range).message);
}

static void add_word(cJSON *words, const char *word) {
    cJSON_AddItemToArray(words, cJSON_CreateString(word));
}

static void add_flag(cJSON *words, const char *flag, const char *value) {
    add_word(words, flag);
    add_word(words, value);
}

static bool has_several_processes(const struct findings *findings) {
    thread_rows rows = {0};
    threads_alive_at(findings->query.model, findings->covered.to, &(struct sample_filter){0},
                     &rows);
    bool has_several = rows.count && rows.items[0].task.pid != array_last(&rows).task.pid;
    array_free(&rows);
    return has_several;
}

/* The options of `proftop report`, without the source. */
static cJSON *list_arguments(const struct findings *findings, const struct evidence *evidence,
                             const struct findings_source *source) {
    const struct model *model = findings->query.model;
    cJSON *words = cJSON_CreateArray();
    add_flag(words, "-t", evidence->type);
    if (evidence->measure)
        add_flag(words, "--sample-index", evidence->measure);
    if (evidence->key) {
        struct buffer tag = {0};
        buffer_format(&tag, "%s=%s", evidence->key, pattern_for_exactly(evidence->value).text);
        add_flag(words, "--tag", tag.items);
        array_free(&tag);
    }
    if (evidence->slower_than_ms)
        add_flag(words, "--slower-than",
                 phrase_of("%lld", (long long)evidence->slower_than_ms).text);
    if (evidence->pid && source->has_same_pids && has_several_processes(findings))
        add_flag(words, "--tag", phrase_of("pid=^%d$", evidence->pid).text);
    if (source->group_key)
        add_flag(words, "--group", source->group_key);
    if (!source->has_history) {
        add_flag(
            words, "-d",
            phrase_of("%.0f", ceil((double)range_length(findings->covered) / 1000 - 0.5)).text);
    } else if (model_has_clock(model)) {
        add_flag(words, "--from",
                 clock_time_rfc3339(model_clock_time(model, evidence->range.from)).text);
        add_flag(words, "--to",
                 clock_time_rfc3339(model_clock_time(model, evidence->range.to)).text);
    }
    return words;
}

static void add_for_shell(struct buffer *out, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@";
    char clean[NAME_MAX_BYTES];
    text_clean(clean, sizeof clean, word, strlen(word));
    if (*clean && !clean[strspn(clean, plain)]) {
        buffer_format(out, " %s", clean);
        return;
    }
    buffer_add_text(out, " '");
    for (const char *at = clean; *at; at++)
        buffer_format(out, *at == '\'' ? "'\\%c'" : "%c", *at);
    buffer_add_text(out, "'");
}

static void add_command(const cJSON *arguments, const struct findings_source *source,
                        struct buffer *out) {
    buffer_add_text(out, "proftop report");
    for (const cJSON *word = arguments->child; word; word = word->next)
        add_for_shell(out, word->valuestring);
    for (const char *const *word = source->words; *word; word++)
        add_for_shell(out, *word);
}

static void add_gap(struct buffer *out, const char *what, const char *why) {
    buffer_format(out, "Could not see %s: %s.\n", what, why);
}

static void add_probe_gaps(const struct findings *findings, struct buffer *out) {
    static const struct {
        const char *probe, *what;
    } probes[] = {
        {"cpu", "where CPU time goes"},
        {"offcpu", "waits"},
        {"heap", "the heap, or what malloc keeps"},
        {"locks", "who holds locks briefly"},
        {"faults", "where pages are touched"},
    };
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        struct omission omission =
            coverage_of_probe(findings->query.model, findings->query.pid, probes[i].probe);
        if (omission.cause == OMISSION_ATTACHED && !strcmp(probes[i].probe, "heap"))
            add_gap(out, "the heap, brief holders of locks, or the lengths of short turns",
                    coverage_explain(omission).message);
        else if (omission.cause && omission.cause != OMISSION_ATTACHED)
            add_gap(out, probes[i].what, coverage_explain(omission).message);
    }
}

void findings_tell_scope(const struct findings *findings, struct buffer *out) {
    const struct model *model = findings->query.model;
    int64_t length = range_length(findings->covered);
    struct readings readings;
    readings_of_range(model, findings->covered, findings->query.pid, &readings);
    int64_t threads = readings.values[SERIES_THREADS];
    buffer_format(
        out,
        "Looked at %s (%s) of %s, with %lld thread%s, %.0f%% of a core and %s resident: CPU "
        "time, waits, locks, turns, memory, threads and descriptors.\n",
        units_duration(length).text, time_range_describe(model, findings->covered).message,
        model->host.name ? model_text(model, model->host.name) : "the program", (long long)threads,
        threads == 1 ? "" : "s", readings_rate(model, &readings, SERIES_CPU) / 1e7,
        units_format(readings_rate(model, &readings, SERIES_RSS), "bytes").text);
    if (length < SHORT_RANGE_MS)
        add_gap(out, "growth", "that takes five seconds or more");
    if (!memory_split_is_known(model))
        add_gap(out, "targets, turns, descriptors, page faults' stacks or the cgroup",
                "an older proftop recorded this");
    else
        add_probe_gaps(findings, out);
    if (!memory_split_is_known(model) && !model->host.has_probes)
        add_gap(out, "the heap", "the program was watched from outside");
}

/* Breaks lines at spaces. The first goes on from `column`, and the others start at `indent`. */
static void add_wrapped(struct buffer *out, const char *text, size_t column, int indent) {
    for (bool is_first = true; *text; is_first = false) {
        size_t length = strcspn(text, " \n");
        if (!is_first && column + 1 + length > WIDTH) {
            buffer_format(out, "\n%*s", indent, "");
            column = (size_t)indent;
        } else if (!is_first && column) {
            buffer_add_text(out, " ");
            column++;
        }
        buffer_add(out, text, length);
        column += length;
        text += length;
        if (*text == '\n') {
            buffer_add_text(out, "\n");
            column = 0;
        }
        text += *text != '\0';
    }
}

static void tell_groups(const struct model *model, const struct finding *finding, const char *key,
                        struct buffer *out) {
    finding_groups groups = {0};
    finding_list_groups(model, finding, key, &groups);
    for (size_t i = 0; i < MIN(groups.count, MOST_GROUPS_TOLD); i++)
        buffer_format(out, "%3.0f%% %s\n   ", 100 * groups.items[i].share,
                      groups.items[i].name.text);
    array_free(&groups);
}

void findings_write_text(const struct findings *findings, const struct findings_source *source,
                         struct buffer *out) {
    if (!findings->problems)
        buffer_add_text(out, source->follows_event
                                 ? "Apart from that, proftop sees no problem.\n\n"
                                 : "Nothing is wrong, as far as proftop can see.\n\n");
    array_each (finding, &findings->list) {
        size_t number = (size_t)(finding - findings->list.items) + 1;
        if (number == findings->problems + 1)
            buffer_add_text(out, "Worth knowing:\n");
        /* A summary stays on one line, for grep. */
        if (finding->is_problem)
            buffer_format(out, "%zu. %s\n", number, finding->summary);
        else
            buffer_format(out, "-  %s\n", finding->summary);
        buffer_format(out, "   %s, %s\n   ", finding_kind_name(finding->kind),
                      finding_tell_time(findings->query.model, finding).text);
        if (source->group_key)
            tell_groups(findings->query.model, finding, source->group_key, out);
        cJSON *arguments = list_arguments(findings, &finding->evidence, source);
        add_command(arguments, source, out);
        cJSON_Delete(arguments);
        buffer_add_text(out, "\n\n");
    }
    struct buffer scope = {0};
    findings_tell_scope(findings, &scope);
    add_wrapped(out, scope.items, 0, 2);
    array_free(&scope);
}

static void add_name(cJSON *object, const char *key, const struct model *model, name_id name) {
    cJSON_AddItemToObject(object, key,
                          name ? cJSON_CreateString(model_text(model, name)) : cJSON_CreateNull());
}

static void add_time(cJSON *object, const char *key, const struct model *model, int64_t time) {
    cJSON_AddItemToObject(
        object, key,
        model_has_clock(model)
            ? cJSON_CreateString(clock_time_rfc3339(model_clock_time(model, time)).text)
            : cJSON_CreateNull());
}

static cJSON *evidence_json(const struct findings *findings, const struct finding *finding,
                            const struct findings_source *source) {
    cJSON *evidence = cJSON_CreateObject();
    for (size_t i = 0; i < FINDING_MAX_FIGURES && finding->figures[i].name; i++)
        cJSON_AddNumberToObject(evidence, finding->figures[i].name,
                                round(finding->figures[i].value * 1000) / 1000);
    cJSON *arguments = list_arguments(findings, &finding->evidence, source);
    struct buffer command = {0};
    add_command(arguments, source, &command);
    cJSON_AddItemToObject(evidence, "report", arguments);
    cJSON_AddStringToObject(evidence, "command", command.items);
    array_free(&command);
    return evidence;
}

/* The largest goes at the root of the stack, as in other commands. */
static void add_groups(cJSON *object, cJSON *stack, const struct model *model,
                       const struct finding *finding, const char *key) {
    finding_groups groups = {0};
    finding_list_groups(model, finding, key, &groups);
    cJSON *shares = cJSON_AddObjectToObject(object, "groups");
    array_each (group, &groups)
        cJSON_AddNumberToObject(shares, group->name.text, round(group->share * 1000) / 1000);
    if (groups.count)
        add_word(stack, groups.items->name.text);
    array_free(&groups);
}

static cJSON *finding_json(const struct findings *findings, const struct finding *finding,
                           const struct findings_source *source) {
    const struct model *model = findings->query.model;
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "kind", finding_kind_name(finding->kind));
    cJSON_AddStringToObject(object, "severity", finding->is_problem ? "problem" : "note");
    cJSON_AddStringToObject(object, "summary", finding->summary);
    add_name(object, "function", model, finding->place.line.function);
    add_name(object, "file", model, finding->place.line.file);
    json_add_integer(object, "line", finding->place.line.line);
    cJSON *stack = cJSON_AddArrayToObject(object, "stack");
    if (source->group_key)
        add_groups(object, stack, model, finding, source->group_key);
    stack_lines lines = {0};
    resolver_list_lines(model, finding->place.stack, STACK_WHOLE, &lines);
    array_each (line, &lines)
        add_word(stack,
                 (*line)->function ? model_text(model, (*line)->function) : FRAME_NAME_UNKNOWN);
    array_free(&lines);
    add_name(object, "target", model, finding->target);
    add_time(object, "from", model, finding->range.from);
    add_time(object, "to", model, finding->range.to);
    cJSON_AddBoolToObject(object, "open", finding->is_open);
    cJSON_AddItemToObject(object, "evidence", evidence_json(findings, finding, source));
    return object;
}

/* Each finding has a line of its own, for grep. */
void findings_write_json(const struct findings *findings, const struct findings_source *source,
                         struct buffer *out) {
    buffer_add_text(out, "[");
    array_each (finding, &findings->list) {
        buffer_add_text(out, finding == findings->list.items ? "" : ",\n ");
        json_print_and_delete(finding_json(findings, finding, source), out);
    }
    buffer_add_text(out, "]\n");
}
