/* The text that `perf script` prints. Each event becomes a profile. */
#include "core/base/text.h"
#include "core/formats/lines.h"
#include "core/formats/perf_stack.h"
#include "core/formats/readers.h"
#include "core/formats/sample_log.h"

#include <inttypes.h>
#include <stdio.h>

/* How many lines of other text, such as perf's warnings, may come before the first sample. */
enum { MAX_PREAMBLE = 50 };

/* The fields that the samples in the file's head have. Any line parses as some header, so these
 * tell a real one from other text. */
struct layout {
    size_t samples;
    bool has_headers, has_time, has_event, has_id, has_own_frame;
};

struct event {
    name_id name;
    bool lacks_periods;
    double samples, periods;
};

struct perf_reader {
    struct sample_log log;
    struct layout layout;
    ARRAY(struct event) events;
    struct map cpu_tags;

    /* The sample being read: */
    bool is_open, has_call_graph, follows_frame, follows_blank;
    struct sample sample; /* On no track, if its event is past the limit. */
    int64_t time;
    struct perf_stack stack;

    bool has_symbols, has_files, has_tracepoints, is_cut_off;
    size_t used, skipped, first_skipped, left_out, without_stack;
    int64_t lost;
};

static bool is_record(const char *line) {
    return strstr(line, "PERF_RECORD_");
}

/* Tables have padded numbers too. But perf pads the first field on the left, and no symbol starts
 * with a digit. */
static bool has_sure_frame(const char *line, const struct perf_header *header) {
    const struct perf_frame *frame = &header->frame;
    return header->has_frame && frame->has_symbol_field &&
           (frame->has_file_field ||
            (strchr(" " DIGITS, *line) && !strchr(" " DIGITS, *frame->symbol.start) &&
             frame->address > UINT8_MAX));
}

static bool is_sure_header(const char *line, const struct perf_header *header,
                           const char *next_line) {
    bool has_id_and_event = header->has_id && header->event.size;
    return (header->has_time && has_id_and_event) || has_sure_frame(line, header) ||
           perf_line_is_exact_frame(next_line) ||
           ((header->has_time || has_id_and_event) &&
            perf_frame_parse(next_line, &(struct perf_frame){0}));
}

static struct layout survey(const struct head *head) {
    struct layout layout = {.has_time = true, .has_event = true, .has_id = true};
    size_t preamble = 0;
    for (size_t i = 0; i < head->lines.count && (layout.samples || preamble <= MAX_PREAMBLE); i++) {
        const char *line = head->lines.items[i];
        struct perf_header header;
        if (head_is_comment(line) || is_record(line))
            continue;
        if (perf_line_is_exact_frame(line)) {
            layout.samples += !layout.samples;
            continue;
        }
        perf_header_parse(line, true, &header);
        bool is_source = layout.samples && !header.has_time && !header.has_frame &&
                         perf_source_parse(line, &(struct perf_source){0});
        /* Where headers have a time, a line without one is a frame whose tab was expanded. */
        bool is_frame = layout.has_headers && layout.has_time && !header.has_time;
        if (is_source || is_frame ||
            !is_sure_header(line, &header,
                            i + 1 < head->lines.count ? head->lines.items[i + 1] : "")) {
            preamble++;
            continue;
        }
        layout.has_own_frame |= header.has_frame;
        layout.has_time &= header.has_time;
        layout.has_event &= header.event.size > 0;
        layout.has_id &= header.has_id;
        layout.has_headers = true;
        layout.samples++;
    }
    return layout;
}

static bool fits_layout(const struct layout *layout, const struct perf_header *header) {
    if (header->has_time)
        return true;
    return layout->has_headers && !layout->has_time && (header->event.size || !layout->has_event) &&
           (header->has_id || !layout->has_id) &&
           (header->has_frame || header->event.size || !layout->has_own_frame);
}

static void close_sample(struct perf_reader *reader) {
    if (reader->is_open && reader->sample.track) {
        reader->without_stack += !reader->stack.entries.count;
        reader->sample.stack = perf_stack_finish(&reader->stack, &reader->log.import);
        sample_log_add(&reader->log, reader->time, reader->sample);
    }
    reader->stack.entries.count = 0;
    reader->is_open = reader->has_call_graph = false;
}

static track_id count_event(struct perf_reader *reader, const struct perf_header *header) {
    name_id name = names_intern_bytes(&reader->log.import.model->names, header->event.start,
                                      header->event.size);
    size_t at = 0;
    while (at < reader->events.count && reader->events.items[at].name != name)
        at++;
    if (at == SAMPLE_LOG_MAX_PROFILES) {
        reader->left_out++;
        return TRACK_NONE;
    }
    if (at == reader->events.count) {
        array_push(&reader->events, (struct event){name});
        reader->has_tracepoints |= perf_event_is_tracepoint(header->event);
    }
    struct event *event = &reader->events.items[at];
    event->lacks_periods |= !header->has_period;
    event->samples++;
    event->periods += (double)header->period;
    return sample_log_track(at);
}

static tags_id tag_of_cpu(struct perf_reader *reader, int32_t cpu) {
    tags_id tags = (tags_id)map_get(&reader->cpu_tags, (uint32_t)cpu);
    if (tags || cpu < 0)
        return tags;
    char number[16];
    snprintf(number, sizeof number, "%" PRId32, cpu);
    tags = model_tag(reader->log.import.model, "cpu", number);
    if (tags)
        map_set(&reader->cpu_tags, (uint32_t)cpu, tags);
    return tags;
}

static void add_frame(struct perf_reader *reader, const struct line *line,
                      const struct perf_frame *frame) {
    /* What is left of a symbol would pass for another function's name. */
    if (line->is_unfinished && reader->has_files && !frame->has_file_field) {
        reader->is_cut_off = true;
        reader->is_open = false;
        return;
    }
    reader->has_symbols |= frame->has_symbol_field || frame->file.size;
    reader->has_files |= frame->file.size > 0;
    reader->follows_frame = true;
    perf_stack_add(&reader->stack, reader->log.import.model, frame);
}

static void open_sample(struct perf_reader *reader, const struct perf_header *header) {
    name_id comm =
        names_intern_bytes(&reader->log.import.model->names, header->comm.start, header->comm.size);
    close_sample(reader);
    reader->is_open = true;
    reader->time = header->has_time ? header->time : SAMPLE_LOG_NO_TIME;
    reader->sample = (struct sample){
        .task = {.pid = header->pid, .tid = header->tid, .thread = comm},
        .track = count_event(reader, header),
        .tags = tag_of_cpu(reader, header->cpu),
        .count = 1,
        .value = header->period,
    };
    /* perf names threads only. A process has the name of its main thread. */
    if (header->pid && header->pid == header->tid && comm)
        map_set(&reader->log.process_names, (uint32_t)header->pid, comm);
}

static bool read_frame(struct perf_reader *reader, const struct line *line) {
    struct perf_frame frame;
    if (!perf_frame_parse(line->text, &frame))
        return false;
    if (!reader->layout.has_headers && (!reader->is_open || reader->follows_blank))
        open_sample(reader, &(struct perf_header){{""}, {""}, .cpu = -1});
    if (!reader->is_open)
        return false;
    /* What looked like a frame in the header was then a data address. */
    if (!reader->has_call_graph)
        reader->stack.entries.count = 0;
    reader->has_call_graph = true;
    add_frame(reader, line, &frame);
    return true;
}

/* Returns false where the line is nothing that perf prints for a sample. */
static bool read_sample_line(struct perf_reader *reader, const struct line *line) {
    bool may_be_source = reader->follows_frame && reader->stack.entries.count;
    reader->follows_frame = false;
    if (line->text[0] == '\t')
        return read_frame(reader, line);
    struct perf_header header;
    struct perf_source source;
    perf_header_parse(line->text, reader->layout.has_id, &header);
    if (may_be_source && !header.has_time && !header.has_frame &&
        perf_source_parse(line->text, &source)) {
        perf_stack_set_source(&reader->stack, reader->log.import.model, &source);
        return true;
    }
    if (!fits_layout(&reader->layout, &header))
        return !reader->layout.has_own_frame && read_frame(reader, line);
    open_sample(reader, &header);
    if (header.has_frame)
        add_frame(reader, line, &header.frame);
    return true;
}

static void read_comment(struct model *model, const char *line) {
    static const char command[] = "# cmdline : ";
    if (text_starts_with(line, command))
        model->host.command = names_intern(&model->names, line + strlen(command));
}

/* The --show-*-events options add lines that look like samples. */
static void read_record(struct perf_reader *reader, const char *line) {
    static const char lost[] = "PERF_RECORD_LOST lost ";
    const char *found = strstr(line, lost);
    if (found)
        reader->lost = wrapping_add(reader->lost, strtoll(found + strlen(lost), NULL, 10));
    close_sample(reader);
}

static void read_line(void *context, const struct line *line) {
    struct perf_reader *reader = context;
    bool is_blank = !line->text[strspn(line->text, " \t")];
    if (head_is_comment(line->text)) {
        read_comment(reader->log.import.model, line->text);
    } else if (line->text[0] != '\t' && is_record(line->text)) {
        read_record(reader, line->text);
    } else if (!is_blank && read_sample_line(reader, line)) {
        reader->used++;
    } else if (!is_blank) {
        if (!reader->skipped++)
            reader->first_skipped = line->number;
        /* It may be a damaged header, whose frames must not join the sample before. */
        if (reader->follows_blank)
            close_sample(reader);
    }
    reader->follows_blank = is_blank;
}

static bool is_event(const char *base, const char *name) {
    return text_starts_with(base, name) && (!base[strlen(name)] || base[strlen(name)] == '/');
}

static bool is_taken(const struct sample_log *log, name_id name) {
    array_each (logged, &log->profiles)
        if (logged->profile.name == name)
            return true;
    return false;
}

/* Its samples are counted, and where the file has periods, they are a second sample type. */
static void describe_event(struct sample_log *log, const struct event *event) {
    struct model *model = log->import.model;
    const char *full = model_text(model, event->name);
    name_id base_name = names_intern_bytes(
        &model->names, full, perf_event_base((struct perf_text){full, strlen(full)}).size);
    const char *base = model_text(model, base_name);
    bool is_clock = is_event(base, "cpu-clock") || is_event(base, "task-clock");
    bool is_cpu = is_clock || is_event(base, "cycles") || is_event(base, "cpu-cycles");
    name_id name = names_intern(&model->names, is_cpu ? "cpu" : *base ? base : "samples");
    struct logged_profile logged = {
        .profile = {.name = is_taken(log, name) ? event->name : name, .period = 1},
        .charts_time = is_clock && !event->lacks_periods};
    char chart[64];
    snprintf(chart, sizeof chart, "%.40s%s", base,
             logged.charts_time ? ""
             : *base            ? " samples"
                                : "samples");
    logged.chart = names_intern(&model->names, chart);
    array_push(&log->profiles, logged);

    size_t position = log->profiles.count - 1;
    struct profile *profile = &log->profiles.items[position].profile;
    sample_log_measure(log, position, "samples", "count", true);
    if (!event->lacks_periods) {
        sample_log_measure(log, position,
                           is_clock ? "cpu"
                           : *base  ? base
                                    : "period",
                           is_clock ? "nanoseconds" : "count", false);
        profile->period = rounded(event->periods / event->samples);
    }
    /* Like folded text, samples of an unnamed event have no period, and so fit any type. */
    if (*base) {
        profile->period_name = profile->measures[profile->measure_count - 1].name;
        profile->period_unit = profile->measures[profile->measure_count - 1].unit;
    }
}

static void notice_events(const struct sample_log *log) {
    struct model *model = log->import.model;
    struct buffer names = {0};
    array_each (logged, &log->profiles)
        buffer_format(&names, "%s%s", names.count ? ", " : "",
                      model_text(model, logged->profile.name));
    model_notice(model, "the file has %zu events, each a type of profile for -t: %s",
                 log->profiles.count, buffer_text(&names));
    array_free(&names);
}

static void add_notices(const struct perf_reader *reader) {
    struct model *model = reader->log.import.model;
    if (reader->events.count > 1)
        notice_events(&reader->log);
    if (reader->left_out)
        model_notice(model, "samples left out, as their events are past the limit of %d: %zu",
                     SAMPLE_LOG_MAX_PROFILES, reader->left_out);
    if (reader->without_stack && !reader->has_symbols)
        model_notice(model, "the samples have no stacks: record with -g, and keep ip,sym among the "
                            "fields of perf script");
    if (reader->lost)
        model_notice(model, "events that perf lost while it recorded: %" PRId64, reader->lost);
    if (reader->skipped)
        model_notice(model, "skipped %zu %s no part of a sample (%sline %zu)", reader->skipped,
                     reader->skipped == 1 ? "line that is" : "lines that are",
                     reader->skipped == 1 ? "" : "the first is ", reader->first_skipped);
    if (reader->is_cut_off)
        model_notice(model, "the file is cut off in its last sample, which is left out");
}

static bool finish(struct perf_reader *reader, struct error *error) {
    close_sample(reader);
    if (!reader->events.count)
        return fail(error, "it is perf script output with no samples");
    if (reader->skipped > reader->used + (reader->layout.has_time ? MAX_PREAMBLE : 0))
        return fail(error,
                    "it is not a profile: some lines look like those of perf script, but line %zu "
                    "and most others do not",
                    reader->first_skipped);
    /* A tracepoint is worth counting even so. */
    if (!reader->has_symbols && !reader->has_tracepoints)
        return fail(error, "it is " PERF_SCRIPT_WITHOUT_STACKS);
    array_each (event, &reader->events)
        describe_event(&reader->log, event);
    add_notices(reader);
    return sample_log_finish(&reader->log, error);
}

static bool recognizes(const struct head *head) {
    bool is_only_perfs_header = !*head->first_line && head->lines.count > 1 &&
                                text_starts_with(head->lines.items[1], "# captured on");
    return !head->is_binary && (is_only_perfs_header || survey(head).samples);
}

static bool read_perf_script(struct model *model, struct input *input, struct error *error) {
    struct head head;
    head_init(&head, input);
    struct perf_reader reader = {.log.import.model = model, .layout = survey(&head)};
    head_free(&head);
    bool is_read =
        lines_read(input, "perf script text", read_line, &reader, error) && finish(&reader, error);
    array_free(&reader.events);
    map_free(&reader.cpu_tags);
    perf_stack_free(&reader.stack);
    sample_log_free(&reader.log);
    return is_read;
}

const struct reader perf_script_reader = {recognizes, read_perf_script};
