#include "probes/prior_filters.h"

#include "probes/canary.h"
#include "probes/environment.h"
#include "probes/kernel.h"
#include "probes/service_unit.h"
#include "probes/settings.h"
#include "probes/text_file.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <unistd.h>

/* How many filters are known to allow the probes, in two digits so that it can be changed in place.
 * Filters are only ever added, so in a descendant no more of them means the same ones. */
#define COUNT_VARIABLE "PROFTOP_FILTERS"

enum { MAX_COUNT = 99, UNCOUNTED = MAX_COUNT + 1 };

static struct canary_verdict verdict;
static unsigned passed_count;
static bool forbids_canary;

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
    if (!text_file_open(&status,
                        __libc_single_threaded ? "/proc/self/status" : "/proc/thread-self/status"))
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

/* No canary can try the clone that makes it, so that rests on what is known of the filters. */
static struct canary_verdict hold_trial(enum call_purpose purpose) {
    struct service_unit unit;
    service_unit_read(&unit);
    if (forbids_canary || unit.kills_clone)
        return (struct canary_verdict){"clone", true, .may_write = !unit.kills_write};
    return canary_try(purpose);
}

bool prior_filters_allow(enum call_purpose purpose) {
    static enum call_purpose passed_purpose;
    unsigned count = count_filters();
    char *digits = purpose == FOR_PROBES ? inherited_digits() : NULL;
    verdict.call = NULL;
    if (count == 0 || (digits && count <= number_in(digits)) ||
        (count == passed_count && count != UNCOUNTED && purpose <= passed_purpose))
        return true;
    verdict = hold_trial(purpose);
    if (verdict.call)
        return false;
    passed_count = count;
    passed_purpose = purpose;
    write_digits(digits, count);
    return true;
}

bool prior_filters_explain(char *problem, size_t size) {
    if (verdict.call)
        snprintf(problem, size,
                 "the system call %s, which proftop needs, %s; allow it (under systemd, see the "
                 "unit's SystemCallFilter=%s)",
                 verdict.call,
                 verdict.is_fatal ? "is forbidden by a seccomp filter"
                                  : "fails under this process's seccomp filter or limits",
                 strcmp(verdict.call, "socket") ? "" : " and RestrictAddressFamilies=");
    return verdict.call;
}

void prior_filters_complain(void) {
    char problem[256], line[320];
    if (!prior_filters_explain(problem, sizeof problem) || !verdict.may_write)
        return;
    snprintf(line, sizeof line, "proftop: %s; the program runs on unwatched\n", problem);
    if (verdict.may_poll)
        settings_complain("%s; the program runs on unwatched", problem);
    else if (strcmp(verdict.call, "clone") != 0)
        canary_say(line);
    else
        kernel(SYS_write, STDERR_FILENO, line, strlen(line));
}

void prior_filters_export(void) {
    static char entry[] = COUNT_VARIABLE "=00";
    write_digits(entry + sizeof COUNT_VARIABLE, passed_count);
    environment_export(entry);
}

/* A program started under this filter could not try it, so it is vouched for. */
void prior_filters_foresee(const struct sock_fprog *filter) {
    if (seccomp_allows_canary(filter))
        return;
    char *digits = inherited_digits();
    forbids_canary = true;
    if (digits)
        write_digits(digits, number_in(digits) + 1);
}
