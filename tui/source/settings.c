#include "tui/source/settings.h"

#include "core/base/file.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "probes/protocol/collector_protocol.h"
#include "probes/protocol/conditions.h"

#include <errno.h>
#include <inttypes.h>

static bool is_automatic(const char *heap_rate) {
    return heap_rate && (strcmp(heap_rate, "auto") == 0 || strcmp(heap_rate, "-1") == 0);
}

bool settings_parse_number(const char *text, int64_t low, int64_t high, int64_t *value,
                           struct error *error) {
    *value = strtoll(text, NULL, 10);
    return (*text && !text[strspn(text, "0123456789")] && *value >= low && *value <= high) ||
           fail(error, "give a whole number from %" PRId64 " to %" PRId64 ", not '%s'", low, high,
                text);
}

static bool check_number(const char *what, const char *text, int64_t low, int64_t high,
                         struct error *error) {
    return !text || settings_parse_number(text, low, high, &(int64_t){0}, error) ||
           fail(error, "%s: %s", what, error->message);
}

/* The library knows fewer extensions than the commands do. */
static bool check_output(const char *path, struct error *error) {
    struct buffer choices = {0};
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(format_extensions); i++) {
        is_known |= text_ends_with(path, format_extensions[i]);
        buffer_format(&choices, "%s%s", i ? ", " : "", format_extensions[i]);
    }
    if (!is_known)
        error_set(error, "--exit-output: end the name in one of %s", choices.items);
    array_free(&choices);
    return is_known;
}

bool settings_check(const struct source_settings *settings, struct error *error) {
    if (settings->probes && !probes_parse(settings->probes, &(uint32_t){0}))
        return fail(error, "--probes: give " PROBE_CHOICES ", not '%s'", settings->probes);
    if (settings->sampler && !sampler_parse(settings->sampler, &(uint32_t){0}))
        return fail(error, "--sampler: give " SAMPLER_CHOICES ", not '%s'", settings->sampler);
    struct conditions_fault fault;
    if (settings->when && !conditions_parse(settings->when, NULL, &fault))
        return fail(error, "%s: %s",
                    settings->when == getenv("PROFTOP_WHEN") ? "PROFTOP_WHEN" : "--when",
                    fault.text);
    if (settings->when && !settings->incidents)
        return fail(error, "--when saves incidents; name their folder with --incidents DIR");
    return check_number("--hz", settings->hz, 1, HZ_MAX, error) &&
           check_number("--history", settings->history, 1, HISTORY_MIB_MAX, error) &&
           (is_automatic(settings->heap_rate) ||
            check_number("--heap-rate", settings->heap_rate, 0, HEAP_RATE_MAX, error)) &&
           (!settings->output || check_output(settings->output, error));
}

static const char *inherited(const char *name) {
    const char *value = getenv(name);
    /* Under a watched program, the variables are that program's. */
    return value && *value && !getenv("PROFTOP_JOIN") ? value : NULL;
}

void settings_inherit_incidents(struct source_settings *settings) {
    settings->incidents = settings->incidents ?: inherited("PROFTOP_INCIDENTS");
    if (settings->incidents)
        settings->when = settings->when ?: inherited("PROFTOP_WHEN");
}

bool settings_prepare_incidents(const struct source_settings *settings, struct error *error) {
    return !settings->incidents || file_make_folder(settings->incidents) ||
           fail(error, "cannot keep incidents in %s: %s", settings->incidents, strerror(errno));
}

void settings_export(const struct source_settings *settings) {
    const char *variables[][2] = {
        {"PROFTOP_SOCKET", settings->socket},       {"PROFTOP_HZ", settings->hz},
        {"PROFTOP_HEAP_RATE", settings->heap_rate}, {"PROFTOP_PROBES", settings->probes},
        {"PROFTOP_OUTPUT", settings->output},       {"PROFTOP_HISTORY", settings->history},
        {"PROFTOP_SAMPLER", settings->sampler},     {"PROFTOP_INCIDENTS", settings->incidents},
        {"PROFTOP_WHEN", settings->when},
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (variables[i][1])
            setenv(variables[i][0], variables[i][1], true);
    if (is_automatic(settings->heap_rate))
        unsetenv("PROFTOP_HEAP_RATE");
}

void settings_write_message(const struct source_settings *settings, struct buffer *out) {
    cJSON *message = cJSON_CreateObject();
    cJSON_AddStringToObject(message, "type", "set");
    if (settings->hz)
        json_add_integer(message, "hz", strtol(settings->hz, NULL, 10));
    if (settings->heap_rate)
        json_add_integer(message, "heap_rate",
                         is_automatic(settings->heap_rate) ? -1
                                                           : strtol(settings->heap_rate, NULL, 10));
    uint32_t probes;
    if (settings->probes && probes_parse(settings->probes, &probes)) {
        cJSON_AddStringToObject(message, "probes", probes_spell(probes & PROBES_FIRST).text);
        cJSON_AddStringToObject(message, "later_probes", probes_spell(probes & PROBES_LATER).text);
    }
    json_print_and_delete(message, out);
    buffer_add_text(out, "\n");
}
