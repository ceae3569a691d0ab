#include "core/analysis/turn_summary.h"

#include "core/analysis/stack_summary.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

#include <inttypes.h>
#include <stdio.h>

const char *turn_tag(const struct model *model, tags_id tags, const char *key) {
    return model_text(model, tags_value(&model->tags, tags, names_find(&model->names, key)));
}

const char *turn_span_name(const struct model *model, const struct turn *turn) {
    return turn->flags & TURN_IS_SPAN ? turn_tag(model, turn->tags, TAG_SPAN) : "";
}

int64_t turn_waiting_ns(const struct turn *turn) {
    return turn->length_ns - CLAMP(turn->cpu_ns, 0, turn->length_ns);
}

const char *turn_target(const struct model *model, const struct turn *turn) {
    const char *target = turn_tag(model, turn->tags, TAG_ON);
    for (size_t i = 0; i < turn->sample_count && !*target; i++)
        target = turn_tag(model, turn->samples[i].tags, TAG_ON);
    return target;
}

struct clock_text turn_start_text(const struct model *model, const struct turn *turn) {
    struct clock_text text;
    if (model_has_clock(model))
        return clock_time_dated(model_clock_time(model, turn->start_us / 1000), CLOCK_HUNDREDTHS,
                                clock_time_now());
    snprintf(text.text, sizeof text.text, "+%s", units_duration(turn->start_us / 1000).text);
    return text;
}

struct amount turn_length_text(const struct turn *turn) {
    struct amount text;
    snprintf(text.text, sizeof text.text, "%s%.28s%s", turn->flags & TURN_ESTIMATED ? "~" : "",
             units_format((double)turn->length_ns, "nanoseconds").text,
             turn->flags & TURN_RUNNING ? "+" : "");
    return text;
}

struct error turn_thread_text(const struct model *model, const struct turn *turn) {
    struct error text;
    error_set(&text, "%.100s %d", model_text(model, turn->task.thread), turn->task.tid);
    return text;
}

struct error turn_status(const struct turn *turn) {
    static const struct {
        enum turn_flag flag;
        const char *words;
    } flags[] = {
        {TURN_RUNNING, "still running"},
        {TURN_UNPROVEN, "perhaps not in a loop"},
        {TURN_CUT_OFF, "its thread ended in it"},
        {TURN_ESTIMATED, "estimated from outside"},
    };
    struct error text = {""};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (turn->flags & flags[i].flag)
            error_set(&text, "%s%s%s", text.message, *text.message ? ", " : "", flags[i].words);
    return text;
}

struct error turn_activity(const struct model *model, tags_id tags) {
    const char *state = turn_tag(model, tags, TAG_STATE), *target = turn_tag(model, tags, TAG_ON);
    struct error text;
    /* A lock's target starts with the word "lock", as its state does. */
    size_t length = strlen(state);
    if (!length || (strncmp(target, state, length) == 0 && target[length] == ' '))
        error_set(&text, "%s", target);
    else
        error_set(&text, "%s%s%s", state, *target ? " on " : "", target);
    return text;
}

void turn_describe(const struct model *model, const struct turn *turn, struct buffer *text) {
    const char *span = turn_span_name(model, turn);
    struct error status = turn_status(turn);
    buffer_format(text, "%s%s%s", span, *span ? ": " : "",
                  turn->sample_count ? turn_activity(model, turn->tags).message : "not sampled");
    if (*status.message)
        buffer_format(text, " (%s)", status.message);
}

void turn_describe_stack(const struct model *model, stack_id stack, enum stack_form form,
                         size_t max_callers, struct buffer *text) {
    const char *telling = stack_summary_function(model, stack, true);
    stack_lines lines = {0};
    resolver_list_lines(model, stack, form, &lines);
    size_t depth = lines.count;
    while (depth && strcmp(model_text(model, lines.items[depth - 1]->function), telling) != 0)
        depth--;
    depth = depth ?: lines.count;
    for (size_t shown = 0; shown < MIN(depth, max_callers + 1); shown++) {
        const struct source_line *line = lines.items[depth - 1 - shown];
        buffer_format(text, "%s%s", shown ? " < " : "",
                      line->function ? model_text(model, line->function) : FRAME_NAME_UNKNOWN);
        if (!shown && line->line)
            buffer_format(text, " (%s:%" PRIu32 ")", text_basename(model_text(model, line->file)),
                          line->line);
    }
    if (depth > max_callers + 1)
        buffer_add_text(text, " < ...");
    array_free(&lines);
}
