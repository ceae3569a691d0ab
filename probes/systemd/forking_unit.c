#include "probes/systemd/forking_unit.h"

#include "probes/base/environment.h"
#include "probes/base/settings.h"
#include "probes/base/state.h"
#include "probes/systemd/cgroup.h"
#include "probes/systemd/service_unit.h"

#include <stdlib.h>

enum {
    POLL_MS = 2,
    QUIET_POLLS = 5,
    /* A daemon that computes from the start is never quiet. */
    CHILD_TIMEOUT_MS = 250,
    LAUNCHER_TIMEOUT_MS = 1000,
    /* A collector that is told to finish takes up to two seconds. */
    COLLECTOR_TIMEOUT_MS = 3000,
};

#define REMEDY "add PIDFile= or Delegate=yes to the unit"

SPARSE static struct service_unit unit;
static const char *subgroup;
static int32_t launcher; /* 0 once systemd has reaped it, and so has made its guess. */
static bool is_prepared, nests, is_preloaded, is_launchers_child;

static void read_unit_once(void) {
    /* MAINPID is set for the commands that run after systemd has chosen. */
    if (is_prepared || !environment_get("INVOCATION_ID") || environment_get("MAINPID"))
        return;
    is_prepared = true;
    service_unit_read(&unit);
    if (!unit.guesses_main_pid)
        return;
    launcher = (int32_t)strtol(environment_get("SYSTEMD_EXEC_PID") ?: "0", NULL, 10);
    subgroup = cgroup_make_subgroup(unit.group);
    nests = !subgroup;
}

const char *forking_unit_subgroup(void) {
    read_unit_once();
    return subgroup;
}

bool forking_unit_nests(void) {
    return nests;
}

static bool is_launching(void) {
    if (launcher > 0 && kernel(SYS_kill, launcher, 0) == -ESRCH)
        launcher = 0;
    return launcher > 0;
}

/* Waits until no other process of the service runs, so that the middle one of a double fork has
 * exited. That may be waiting for a collector, so time counts only while none of ours runs. */
static void await_quiet(int timeout_ms) {
    struct cgroup_counts counts;
    int64_t left = timeout_ms * MS, now = kernel_now(), deadline = now + COLLECTOR_TIMEOUT_MS * MS;
    for (int quiet = 0; quiet < QUIET_POLLS && left > 0 && now < deadline &&
                        cgroup_count(unit.group, launcher, &counts) && counts.others;) {
        quiet = counts.busy_hosts || counts.busy_helpers ? 0 : quiet + 1;
        kernel_sleep(POLL_MS * MS);
        int64_t before = now;
        now = kernel_now();
        left -= counts.busy_hosts && !counts.busy_helpers ? now - before : 0;
    }
}

/* Ends the collectors whose keepers are, or are about to be, systemd's children. */
static void end_orphaned_collectors(void) {
    struct cgroup_counts counts;
    for (int64_t deadline = kernel_now() + COLLECTOR_TIMEOUT_MS * MS;
         cgroup_count(unit.group, launcher, &counts) && counts.orphaned_keepers &&
         kernel_now() < deadline;
         kernel_sleep(POLL_MS * MS))
        if (counts.orphaned_collector)
            kernel(SYS_kill, counts.orphaned_collector, SIGTERM);
}

bool forking_unit_lets_start(void) {
    read_unit_once();
    if (!nests)
        return true;
    if (!launcher || !cgroup_count(unit.group, launcher, &(struct cgroup_counts){0})) {
        settings_warn("the collector would keep systemd from finding this service's main "
                      "process; " REMEDY "; the program runs on unwatched");
        return false;
    }
    is_preloaded = true;
    if (launcher == image.pid)
        return false;
    if (is_launching())
        end_orphaned_collectors();
    return true;
}

void forking_unit_before_fork(void) {
    is_launchers_child =
        !probes_disabled && is_launching() && nests && launcher == image.pid && !state_ring();
}

bool forking_unit_child_starts_afresh(void) {
    if (!is_preloaded || !launcher)
        return false;
    if (!is_launchers_child)
        await_quiet(CHILD_TIMEOUT_MS);
    end_orphaned_collectors();
    return true;
}

bool forking_unit_forbids_exit_wait(void) {
    return is_preloaded && is_launching();
}

/* The wait also makes up for the time that we add to a daemon's second fork, which must be over
 * before the guess. */
void forking_unit_before_exit(void) {
    if (!launcher || launcher != image.pid || !state_is_ours())
        return;
    await_quiet(LAUNCHER_TIMEOUT_MS);
    if (!nests)
        return;
    end_orphaned_collectors();
    await_quiet(CHILD_TIMEOUT_MS);
    struct cgroup_counts counts;
    if (cgroup_count(unit.group, launcher, &counts) && counts.others && !counts.collectors)
        settings_warn("the collector had to leave, for systemd to find this service's main "
                      "process; " REMEDY "; the program runs on unwatched");
}
