#include "probes/base/settings.h"

#include "probes/base/environment.h"
#include "probes/base/glibc.h"
#include "probes/base/kernel.h"
#include "probes/base/text_file.h"
#include "probes/protocol/conditions.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void settings_warn(const char *format, ...) {
    char line[512] = "proftop: ";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + strlen(line), sizeof line - strlen(line) - 1, format, arguments);
    va_end(arguments);
    size_t length = strlen(line);
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)line[i] < ' ' || line[i] == 0x7f)
            line[i] = '?';
    line[length] = '\n';
    /* A warning must not block the host on a full pipe, nor raise SIGPIPE on a closed one. */
    struct pollfd standard_error = {STDERR_FILENO, POLLOUT};
    if (kernel(SYS_ppoll, &standard_error, 1, &(struct timespec){0}, NULL, 0) == 1 &&
        standard_error.revents == POLLOUT)
        kernel(SYS_write, STDERR_FILENO, line, length + 1);
}

/* Returns false, leaving `value`, where the setting is unset or bad. */
static bool read_number(const char *name, uint32_t low, uint32_t high, bool warns,
                        uint32_t *value) {
    const char *text = environment_get(name), *at = text;
    if (!text)
        return false;
    uint64_t number = 0;
    for (; *at >= '0' && *at <= '9' && number <= high; at++)
        number = number * 10 + (uint64_t)(*at - '0');
    if (!*at && number >= low && number <= high) {
        *value = (uint32_t)number;
        return true;
    }
    if (warns)
        settings_warn("%s=%.40s is not a whole number from %u to %u; using %u", name, text, low,
                      high, *value);
    return false;
}

int settings_format_of(const char *path) {
    for (size_t i = 0; i < LENGTH_OF(format_extensions); i++)
        if (text_has_suffix(path, format_extensions[i]))
            return (int)i;
    return -1;
}

const char *settings_check_output(const char *path) {
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    if (settings_format_of(path) < 0)
        return "its name must end in .folded, .pb.gz, .svg, .json, .txt or .proftop";
    if (strlen(path) >= sizeof folder - 2)
        return "its name is too long";
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    long result = kernel_named(CPU_ACCESS(folder, W_OK));
    return result == 0 ? NULL : glibc_error_text((int)-result);
}

/* Returns 0 where files can be made in it, or else a negated errno. */
static long make_folder(const char *path) {
    char inside[PATH_MAX];
    long cause = 0;
    if (snprintf(inside, sizeof inside, "%s/.", path) >= (int)sizeof inside)
        return -ENAMETOOLONG;
    for (char *slash = inside; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        long made = kernel(SYS_mkdirat, AT_FDCWD, inside, 0700);
        if (made != -EEXIST && !cause)
            cause = made;
    }
    long result = kernel(SYS_faccessat, AT_FDCWD, inside, W_OK);
    return result == -ENOENT && cause ? cause : result;
}

void settings_prepare_incidents(struct settings *settings) {
    struct conditions_fault fault;
    if (settings->when && !settings->incidents) {
        settings_warn("PROFTOP_WHEN is ignored: it needs a folder in PROFTOP_INCIDENTS");
        settings->when = NULL;
    } else if (settings->when && !conditions_parse(settings->when, NULL, &fault)) {
        settings_warn("PROFTOP_WHEN is refused: %s", fault.text);
        settings->when = NULL;
    }
    /* The collector tries again for each incident, so the setting stays. */
    long result = settings->incidents ? make_folder(settings->incidents) : 0;
    if (result != 0)
        settings_warn("PROFTOP_INCIDENTS=%.200s cannot be written: %s", settings->incidents,
                      glibc_error_text((int)-result));
}

enum cpu_sampler settings_read_sampler(bool warns) {
    const char *name = environment_get("PROFTOP_SAMPLER");
    uint32_t sampler = SAMPLER_AUTO;
    if (name && !sampler_parse(name, &sampler) && warns)
        settings_warn("PROFTOP_SAMPLER=%.40s is not " SAMPLER_CHOICES "; using auto", name);
    return (enum cpu_sampler)sampler;
}

void settings_read(struct settings *settings, bool warns) {
    uint32_t hz = HZ_DEFAULT, heap_rate = HEAP_RATE_DEFAULT, history = HISTORY_MIB_DEFAULT,
             probes = PROBES_ALL;
    read_number("PROFTOP_HZ", 1, HZ_MAX, warns, &hz);
    read_number("PROFTOP_HISTORY", 1, HISTORY_MIB_MAX, warns, &history);
    bool is_rate_given = read_number("PROFTOP_HEAP_RATE", 0, HEAP_RATE_MAX, warns, &heap_rate);
    const char *list = environment_get("PROFTOP_PROBES");
    if (list && !probes_parse(list, &probes) && warns)
        settings_warn("PROFTOP_PROBES=%.60s is not " PROBE_CHOICES "; using all", list);
    *settings = (struct settings){
        .sampling = {hz, probes, heap_rate, !is_rate_given},
        .socket = environment_get("PROFTOP_SOCKET"),
        .output = environment_get("PROFTOP_OUTPUT"),
        .incidents = environment_get("PROFTOP_INCIDENTS"),
        .when = environment_get("PROFTOP_WHEN"),
        .history_mib = history,
        .sampler = settings_read_sampler(warns),
    };
}
