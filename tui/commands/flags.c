#include "tui/commands/flags.h"

#include "core/base/numbers.h"
#include "core/formats/save.h"

#include <limits.h>

enum { MAX_SECONDS = 366 * 24 * 3600, MAX_PERCENT = 1000000 };

static bool parse_switch(void *field, const char *text, struct error *error) {
    return *(bool *)field = true;
}

static bool parse_text(void *field, const char *text, struct error *error) {
    *(const char **)field = text;
    return *text || fail(error, "its value is empty");
}

static bool parse_pattern(void *field, const char *text, struct error *error) {
    struct pattern pattern = {0};
    bool is_good = pattern_set(&pattern, text, error);
    pattern_clear(&pattern);
    return is_good && parse_text(field, text, error);
}

static bool parse_output(void *field, const char *text, struct error *error) {
    array_push((word_list *)field, text);
    return format_for_path(text, error);
}

static bool parse_seconds(void *field, const char *text, struct error *error) {
    char *end;
    double seconds = strtod(text, &end);
    if (!*end && seconds >= 0.001 && seconds <= MAX_SECONDS) {
        *(int64_t *)field = rounded(seconds * 1000);
        return true;
    }
    return fail(error, "give a number of seconds above 0, such as 10 or 0.5, not '%s'", text);
}

static bool parse_moment(void *field, const char *text, struct error *error) {
    return moment_parse(field, text, error);
}

static bool parse_rows(void *field, const char *text, struct error *error) {
    return settings_parse_number(text, 0, INT_MAX, field, error);
}

static bool parse_pid(void *field, const char *text, struct error *error) {
    int64_t pid;
    if (!settings_parse_number(text, 1, INT_MAX, &pid, error))
        return fail(error, "give the number of a process, not '%s'", text);
    *(pid_t *)field = (pid_t)pid;
    return true;
}

static bool parse_sort(void *field, const char *text, struct error *error) {
    *(bool *)field = strcmp(text, "cum") == 0;
    return *(bool *)field || strcmp(text, "flat") == 0 ||
           fail(error, "give flat or cum, not '%s'", text);
}

static bool parse_scale(void *field, const char *text, struct error *error) {
    static const char *const names[] = {
        [SCALE_NONE] = "none", [SCALE_DURATION] = "duration", [SCALE_TOTAL] = "total"};
    for (enum scale_choice scale = SCALE_NONE; scale < COUNT_OF(names); scale++)
        if (strcmp(text, names[scale]) == 0) {
            *(enum scale_choice *)field = scale;
            return true;
        }
    return fail(error, "give none, duration or total, not '%s'", text);
}

/* The sign is required, since 0.1 could mean a tenth as well as 0.1%. */
static bool parse_growth_limit(void *field, const char *text, struct error *error) {
    char *end;
    double share = strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789.") || strcmp(end, "%") != 0 ||
        share > MAX_PERCENT)
        return fail(error, "give a share of the base's total, such as 10%%, not '%s'", text);
    *(struct growth_limit *)field = (struct growth_limit){true, share};
    return true;
}

static bool parse_threshold(void *field, const char *text, struct error *error) {
    return slower_than_parse(field, text, error);
}

static bool parse_tag(void *field, const char *text, struct error *error) {
    return tag_filter_add(field, text, error);
}

static bool parse_condition(void *field, const char *text, struct error *error) {
    struct buffer *list = field;
    buffer_format(list, "%s%s", list->count ? ";" : "", text);
    return *text || fail(error, "its value is empty");
}

#define FIELD(member) offsetof(struct options, member)
#define SETTING(member) FIELD(source.settings.member), parse_text

const struct flag flags[] = {
    {"output", 'o', "FILE", FLAGS_OUTPUT, FIELD(outputs), parse_output,
     "write this file; may repeat"},
    {"sort", 0, "flat|cum", FLAGS_TABLE, FIELD(sorts_by_cum), parse_sort,
     "sort by own value (default), or with callees"},
    {"rows", 'n', "ROWS", FLAGS_ROWS, FIELD(rows), parse_rows,
     "show this many rows (25); 0 for all"},
    {"function", 'f', "NAME", FLAGS_TABLE, FIELD(function), parse_text,
     "show a function's callers, callees and lines"},
    {"fail-above", 0, "PERCENT", FLAGS_TABLE, FIELD(fail_above), parse_growth_limit,
     "exit 3 on such growth from --base, as in 10%"},
    {"json", 0, NULL, FLAGS_JSON, FIELD(as_json), parse_switch, "print JSON, in raw units"},
    {"listen", 0, "HOST:PORT", FLAGS_LISTEN, FIELD(listen), parse_text,
     "where to serve (127.0.0.1:6060)"},

    {"duration", 'd', "SECONDS", FLAGS_DURATION, FIELD(duration_ms), parse_seconds,
     "sample for this long, from now"},
    {"last", 0, "SECONDS", FLAGS_LAST, FIELD(last_ms), parse_seconds,
     "take this much from the end of history"},
    {"from", 0, "TIME", FLAGS_RANGE, FIELD(range.from), parse_moment,
     "take the history from this time on"},
    {"to", 0, "TIME", FLAGS_RANGE, FIELD(range.to), parse_moment, "take it up to this time"},
    {"type", 't', "TYPE", FLAGS_PROFILE, FIELD(type), parse_text, "which profile (cpu)"},
    {"sample-index", 0, "NAME", FLAGS_PROFILE, FIELD(sample_index), parse_text,
     "which sample type, such as alloc_objects"},
    {"focus", 0, "REGEX", FLAGS_PROFILE, FIELD(focus), parse_pattern,
     "keep the stacks with such a function"},
    {"hide", 0, "REGEX", FLAGS_PROFILE, FIELD(hide), parse_pattern,
     "drop the stacks with such a function"},
    {"tag", 0, "KEY=REGEX", FLAGS_TAGS, FIELD(tags), parse_tag,
     "keep the samples with such a tag; may repeat"},
    {"slower-than", 0, "MS", FLAGS_SLOWER, FIELD(tags.slower_than), parse_threshold,
     "keep what is inside turns or spans this slow"},
    {"group", 0, "KEY", FLAGS_TAGS, FIELD(group_key), parse_text,
     "start each stack with its thread, process or tag"},
    {"base", 0, "FILE", FLAGS_BASE, FIELD(base), parse_text, "show the change from this profile"},
    {"scale", 0, "HOW", FLAGS_BASE, FIELD(scale), parse_scale,
     "scale the base by: none, duration or total"},
    {"normalize", 0, NULL, FLAGS_PROFILE, FIELD(normalizes), parse_switch,
     "scale the base to the same total"},
    {"thread", 0, "REGEX", FLAGS_STACKS, FIELD(thread), parse_pattern,
     "keep the threads with such a name"},
    {"no-inline", 0, NULL, FLAGS_STACKS, FIELD(hides_inlined), parse_switch,
     "count inlined functions as their callers"},
    {"fold-runtime", 0, NULL, FLAGS_FOLD, FIELD(folds_runtime), parse_switch,
     "fold runs of libc, C++ and Rust runtime frames"},
    {"interpreter", 0, NULL, FLAGS_FOLD, FIELD(shows_interpreter), parse_switch,
     "show the Python interpreter's own frames too"},

    {"pid", 'p', "PID", FLAGS_SOURCE, FIELD(source.pid), parse_pid, "watch this running process"},
    {"hz", 0, "N", FLAGS_SOURCE, SETTING(hz), "samples a second (99)"},
    {"heap-rate", 0, "BYTES", FLAGS_SOURCE, SETTING(heap_rate),
     "bytes between heap samples (auto); 0 off, 1 all"},
    {"probes", 0, "LIST", FLAGS_SOURCE, SETTING(probes),
     "some of cpu,offcpu,heap,mmap,locks,threads"},
    {"sampler", 0, "auto|timer|perf", FLAGS_SOURCE, SETTING(sampler),
     "how COMMAND's CPU is sampled (auto)"},
    {"history", 0, "MIB", FLAGS_SOURCE, SETTING(history), "memory for the history (32)"},
    {"socket", 0, "PATH", FLAGS_SOURCE, SETTING(socket), "where COMMAND's collector listens"},
    {"exit-output", 0, "FILE", FLAGS_SOURCE, SETTING(output),
     "what the collector writes when COMMAND ends"},
    {"incidents", 0, "DIR", FLAGS_SOURCE, SETTING(incidents),
     "save a recording here on a problem or a crash"},
    {"when", 0, "CONDITION", FLAGS_SOURCE, FIELD(conditions), parse_condition,
     "and on 'rss>2G' or 'cpu>90%,30s'; may repeat"},

    {"help", 'h', NULL, FLAGS_ALWAYS, FIELD(wants_help), parse_switch, "show this help"},
    {"version", 'V', NULL, FLAGS_ALWAYS, FIELD(wants_version), parse_switch, "show the version"},
    {0},
};
