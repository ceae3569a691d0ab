/* The Waits view as text, which heads `report -t offcpu --group on`. */
#include "core/analysis/waits.h"
#include "core/base/text.h"
#include "tui/commands/report.h"

#include <inttypes.h>

enum { MAX_STACKS = 3, MAX_FUNCTIONS = 4, MIN_STACK_PERCENT = 2 };

static const char *const titles[] = {
    [WAIT_LOST] = "LOST", [WAIT_UNSURE] = "UNSURE", [WAIT_IDLE] = "IDLE"};

static void write_function(const struct model *model, const struct source_line *line, bool is_first,
                           struct buffer *out) {
    const char *name = line->function ? model_text(model, line->function) : FRAME_NAME_UNKNOWN;
    buffer_format(out, "%s%s", is_first ? "" : " < ", name);
    if (is_first && line->line)
        buffer_format(out, " (%s:%" PRIu32 ")", text_basename(model_text(model, line->file)),
                      line->line);
}

/* The program's innermost functions, leaf first. Returns how many there were. */
static size_t write_functions(const struct query *query, stack_id stack, bool skips_runtime,
                              struct buffer *out) {
    const struct model *model = query->dataset.model;
    shown_frames frames = {0};
    size_t count = 0;
    resolver_list_frames(model, stack, query_stack_form(query), &frames);
    for (size_t i = frames.count; i--;) {
        frame_id frame = frames.items[i].id;
        line_set lines = frames.items[i].lines;
        lines &= skips_runtime ? ~frame_runtime_lines(model, frame) : lines;
        for (size_t line = model->frames.all.items[frame].line_count; line--;)
            if (line_set_has(lines, line) && count++ < MAX_FUNCTIONS)
                write_function(model, &frames_lines(&model->frames, frame)[line], count == 1, out);
    }
    buffer_add_text(out, count > MAX_FUNCTIONS ? " < ..." : "");
    array_free(&frames);
    return count;
}

static void write_stacks(const struct query *query, struct stack_share_list stacks,
                         struct buffer *out) {
    for (size_t i = 0; i < MIN(stacks.count, MAX_STACKS); i++) {
        double share = percent(stacks.items[i].value, stacks.total);
        if (i && share < MIN_STACK_PERCENT)
            break;
        buffer_format(out, "%42.0f%% ", share);
        if (!write_functions(query, stacks.items[i].stack, true, out) &&
            !write_functions(query, stacks.items[i].stack, false, out))
            buffer_add_text(out, FRAME_NAME_NO_STACK);
        buffer_add_text(out, "\n");
    }
}

static void write_wait(const struct model *model, const struct wait_summary *wait,
                       struct buffer *out) {
    buffer_format(out, "%9s %7" PRId64 "  %-11s %-7s %s\n",
                  units_format((double)wait->time_ns, "nanoseconds").text, wait->threads,
                  model_text(model, wait->cause.state), awaited_name(wait->cause.awaited),
                  wait->cause.on ? model_text(model, wait->cause.on) : "-");
}

void report_write_waits(const struct report *report, struct buffer *out) {
    const struct query *query = &report->selection->query;
    const struct wait_summaries *summaries = report->waits;
    for (enum wait_class class = 0; class < WAIT_CLASS_COUNT; class ++) {
        size_t count = 0;
        array_each (wait, &summaries->waits) {
            if (awaited_class(wait->cause.awaited) != class || count++ >= report->most_waits)
                continue;
            if (count == 1)
                buffer_format(out, "%9s THREADS  STATE       AWAITS  ON\n", titles[class]);
            write_wait(query->dataset.model, wait, out);
            write_stacks(query, stack_shares_of(&summaries->stacks, wait->key), out);
        }
        if (count > report->most_waits)
            buffer_format(out, "%39sand %zu more; -n 0 shows all\n", "",
                          count - report->most_waits);
        buffer_add_text(out, count ? "\n" : "");
    }
}
