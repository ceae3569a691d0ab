#include "tui/serve/pages.h"

#include "core/analysis/coverage.h"
#include "core/analysis/dataset.h"
#include "core/base/text.h"
#include "tui/source/processes.h"

#include <ctype.h>
#include <inttypes.h>

static void add_link(const char *name, const char *query, const char *label, struct buffer *out) {
    buffer_add_text(out, "<td><a href=\"/debug/pprof/");
    for (const char *at = name; *at; at++)
        buffer_format(out, isalnum((unsigned char)*at) ? "%c" : "%%%02X", (unsigned char)*at);
    buffer_format(out, "%s\">", query);
    buffer_add_markup(out, label);
    buffer_add_text(out, "</a></td>");
}

static void add_profile(const struct source *source, const char *name, const char *type,
                        const char *remark, struct buffer *out) {
    struct dataset dataset;
    struct omission omission = {0};
    if (dataset_choose(&dataset, source->model, type, NULL, &(struct error){0}))
        omission = coverage_of_dataset(&dataset, source->pid);
    buffer_add_text(out, "<tr>");
    if (omission_is_total(omission) && source->state != SOURCE_FILE) {
        buffer_add_text(out, "<td colspan=\"3\">");
        buffer_add_markup(out, name);
        buffer_add_text(out, "</td><td>none: ");
    } else {
        add_link(name, "", name, out);
        add_link(name, "?format=svg", "flame graph", out);
        add_link(name, "?debug=1", "text", out);
        buffer_format(out, "<td>%s", omission.cause ? "incomplete: " : remark);
    }
    if (omission.cause)
        buffer_add_markup(out, coverage_explain(omission).message);
    buffer_add_text(out, "</td></tr>\n");
}

void pages_write_index(const struct source *source, const char *input, struct buffer *out) {
    const struct model *model = source->model;
    buffer_add_text(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<title>/debug/pprof/</title>\n"
                         "<style>td { padding-right: 2em }</style>\n<h1>proftop: ");
    buffer_add_markup(out, model_text(model, source_program_name(source)));
    buffer_add_text(out, "</h1>\n<p>A profile holds all of history, or the state now. With "
                         "?seconds=N it holds what changes in the next N seconds.</p>\n<table>\n");
    add_profile(source, "profile", "cpu", "cpu, for the next 30 s", out);
    add_profile(source, "fgprof", "wall", "wall, for the next 30 s", out);
    add_profile(source, "goroutine", "threads", "threads, by Go's name", out);
    array_each (profile, &model->catalog.profiles)
        add_profile(source, model_text(model, profile->name), model_text(model, profile->name), "",
                    out);
    buffer_add_text(out, "</table>\n<p><a href=\"/debug/pprof/goroutine?debug=2\">every thread in "
                         "full</a> | <a href=\"/debug/pprof/cmdline\">cmdline</a> | "
                         "<a href=\"/debug/pprof/symbol\">symbol</a> | "
                         "<a href=\"/metrics\">metrics</a></p>\n</html>\n");
}

static bool matches_joined(const struct buffer *words, const char *line) {
    if (words->count != strlen(line) + 1)
        return false;
    for (size_t i = 0; line[i]; i++)
        if (line[i] != (words->items[i] ?: ' '))
            return false;
    return true;
}

static void add_clean_words(const struct buffer *words, struct buffer *out) {
    for (size_t at = 0; at < words->count; at += strlen(words->items + at) + 1) {
        char word[NAME_MAX_BYTES + 1];
        buffer_add(out, "", at > 0);
        buffer_add(out, word,
                   text_clean(word, sizeof word, words->items + at, strlen(words->items + at)));
    }
}

/* The model has only the first process's arguments, joined by spaces. The real boundaries come from
 * /proc where the host is on this machine; otherwise every space is taken for one. */
void pages_write_cmdline(const struct source *source, const char *input, struct buffer *out) {
    const char *line = model_text(source->model, source->model->host.command);
    struct buffer words = {0};
    processes_read(source->pid ?: source->model->host.pid, "cmdline", &words);
    if (source->pid || matches_joined(&words, line))
        add_clean_words(&words, out);
    else
        for (; *line; line++)
            buffer_add(out, *line == ' ' ? "" : line, 1);
    array_free(&words);
}

/* Addresses are relative to their module, so one may belong to two functions; it then maps to
 * NAME_OTHER. */
static void index_addresses(const struct frames *frames, struct map *names) {
    for (frame_id id = 0; id < frames->all.count; id++) {
        const struct frame *frame = &frames->all.items[id];
        name_id name = frames_lines(frames, id)[frame->line_count - 1].function;
        uint64_t known = map_get(names, frame->address);
        if (frame->address && name)
            map_set(names, frame->address, known && known != name ? NAME_OTHER : name);
    }
}

void pages_write_symbols(const struct source *source, const char *input, struct buffer *out) {
    struct map names = {0};
    if (*input)
        index_addresses(&source->model->frames, &names);
    buffer_add_text(out, "num_symbols: 1\n");
    for (; *input; input += strspn(input, "+ \r\n")) {
        uint64_t address = strtoull(input, NULL, 0);
        name_id name = (name_id)map_get(&names, address);
        if (name > NAME_OTHER)
            buffer_format(out, "0x%" PRIx64 " %s\n", address, model_text(source->model, name));
        input += strcspn(input, "+ \r\n");
    }
    map_free(&names);
}
