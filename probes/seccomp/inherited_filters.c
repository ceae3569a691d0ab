#include "probes/seccomp/inherited_filters.h"

#include "probes/base/environment.h"
#include "probes/base/glibc.h"
#include "probes/base/kernel.h"
#include "probes/base/settings.h"
#include "probes/base/text_file.h"
#include "probes/seccomp/trial.h"
#include "probes/systemd/service_unit.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

/* How many filters are known to allow the probes, in two digits so that it can be changed in place.
 * Filters are only ever added, so in a descendant no more of them means the same ones. */
#define COUNT_VARIABLE "PROFTOP_FILTERS"

enum { MAX_COUNT = 99, UNCOUNTED = MAX_COUNT + 1 };

static struct trial_result trial;
static unsigned passed_count;
static bool forbids_trial;

static unsigned number_in(const char *text) {
    unsigned number = 0;
    for (; *text && number < UNCOUNTED; text++)
        if (*text >= '0' && *text <= '9')
            number = number * 10 + (unsigned)(*text - '0');
    return number < UNCOUNTED ? number : UNCOUNTED;
}

/* Not by prctl, which a filter may forbid, unless there is no /proc. Linux counts from 5.9 on. */
static unsigned count_filters(void) {
    struct text_file status;
    /* Filters are a thread's own. The shorter path costs the kernel half as much. */
    if (!text_file_open(&status, glibc_is_single_threaded() ? "/proc/self/status"
                                                            : "/proc/thread-self/status"))
        return kernel(SYS_prctl, PR_GET_SECCOMP) == 0 ? 0 : UNCOUNTED;
    const char *line, *mode = NULL, *count = NULL;
    while (!mode && (line = text_file_line(&status)))
        mode = line[0] == 'S' ? text_after(line, "Seccomp:") : NULL;
    bool is_filtered = mode && number_in(mode);
    if (is_filtered && (line = text_file_line(&status)))
        count = text_after(line, "Seccomp_filters:");
    text_file_close(&status);
    return count ? number_in(count) : is_filtered ? UNCOUNTED : 0;
}

static char *inherited_digits(void) {
    char *digits = environment_get(COUNT_VARIABLE);
    return digits && strlen(digits) == 2 ? digits : NULL;
}

static void write_digits(char *digits, unsigned count) {
    if (digits && count <= MAX_COUNT) {
        digits[0] = (char)('0' + count / 10);
        digits[1] = (char)('0' + count % 10);
    }
}

/* The trial needs clone, which nothing can try first, so that rests on what is known already. */
static struct trial_result run_trial(enum call_purpose purpose) {
    struct service_unit unit;
    service_unit_read(&unit);
    if (forbids_trial || unit.kills_clone)
        return (struct trial_result){"clone", true, .may_write = !unit.kills_write};
    return trial_run(purpose);
}

bool inherited_filters_allow(enum call_purpose purpose) {
    static enum call_purpose passed_purpose;
    unsigned count = count_filters();
    char *digits = purpose == FOR_PROBES ? inherited_digits() : NULL;
    trial.call = NULL;
    if (count == 0 || (digits && count <= number_in(digits)) ||
        (count == passed_count && count != UNCOUNTED && purpose <= passed_purpose))
        return true;
    trial = run_trial(purpose);
    if (trial.call)
        return false;
    passed_count = count;
    passed_purpose = purpose;
    write_digits(digits, count);
    return true;
}

bool inherited_filters_explain(char *problem, size_t size) {
    if (trial.call)
        snprintf(problem, size,
                 "the system call %s, which proftop needs, %s; allow it (under systemd, see the "
                 "unit's SystemCallFilter=%s)",
                 trial.call,
                 trial.is_fatal ? "is forbidden by a seccomp filter"
                                : "fails under this process's seccomp filter or limits",
                 strcmp(trial.call, "socket") ? "" : " and RestrictAddressFamilies=");
    return trial.call;
}

void inherited_filters_warn(void) {
    char problem[256], line[320];
    if (!inherited_filters_explain(problem, sizeof problem) || !trial.may_write)
        return;
    snprintf(line, sizeof line, "proftop: %s; the program runs on unwatched\n", problem);
    if (trial.may_poll)
        settings_warn("%s; the program runs on unwatched", problem);
    else if (strcmp(trial.call, "clone") != 0)
        trial_write_line(line);
    else
        kernel(SYS_write, STDERR_FILENO, line, strlen(line));
}

void inherited_filters_export(void) {
    static char entry[] = COUNT_VARIABLE "=00";
    write_digits(entry + sizeof COUNT_VARIABLE, passed_count);
    environment_export(entry);
}

/* If the filter forbids a trial, descendants cannot test it, so count it as passed for them. */
void inherited_filters_note_new(const struct sock_fprog *filter) {
    if (seccomp_allows_trial(filter))
        return;
    char *digits = inherited_digits();
    forbids_trial = true;
    if (digits)
        write_digits(digits, number_in(digits) + 1);
}
