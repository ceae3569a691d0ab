#include "probes/forking_unit.h"

#include "probes/control_group.h"
#include "probes/environment.h"
#include "probes/service_unit.h"
#include "probes/settings.h"
#include "probes/state.h"

#include <signal.h>
#include <stdlib.h>

enum {
    LOOK_PAUSE_MS = 2,
    QUIET_LOOKS = 5,
    /* A daemon that computes from the start is never quiet. */
    CHILD_PATIENCE_MS = 250,
    LAUNCHER_PATIENCE_MS = 1000,
    /* A collector that is told to finish takes up to two seconds. */
    COLLECTOR_PATIENCE_MS = 3000,
};

#define WAY_OUT "add PIDFile= or Delegate=yes to the unit"

SPARSE static struct service_unit unit;
static const char *annex;
static int32_t launcher; /* 0 once systemd has reaped it, and so has made its guess. */
static bool is_prepared, nests, is_preloaded, is_launchers_child;

void forking_unit_prepare(void) {
    /* The commands that come after the guess are told its result. */
    if (is_prepared || !environment_get("INVOCATION_ID") || environment_get("MAINPID"))
        return;
    is_prepared = true;
    service_unit_read(&unit);
    if (!unit.guesses_main_pid)
        return;
    launcher = (int32_t)strtol(environment_get("SYSTEMD_EXEC_PID") ?: "0", NULL, 10);
    annex = control_group_make_annex(unit.group);
    nests = !annex;
}

const char *forking_unit_annex(void) {
    return annex;
}

bool forking_unit_nests(void) {
    return nests;
}

static bool is_launching(void) {
    if (launcher > 0 && kernel(SYS_kill, launcher, 0) == -ESRCH)
        launcher = 0;
    return launcher > 0;
}

static void pause_briefly(void) {
    struct timespec pause = kernel_timespec(LOOK_PAUSE_MS * MS);
    kernel(SYS_nanosleep, &pause, NULL);
}

/* Gives a process that forks only to leave the time to do so. It may be waiting for a collector to
 * start or to write, so the patience is spent only while none of ours runs. */
static void await_quiet(int patience_ms) {
    struct group_census census;
    int64_t left = patience_ms * MS, now = kernel_now(),
            deadline = now + COLLECTOR_PATIENCE_MS * MS;
    for (int quiet = 0; quiet < QUIET_LOOKS && left > 0 && now < deadline &&
                        control_group_count(unit.group, launcher, &census) && census.others;) {
        quiet = census.busy_hosts || census.busy_helpers ? 0 : quiet + 1;
        pause_briefly();
        int64_t before = now;
        now = kernel_now();
        left -= census.busy_hosts && !census.busy_helpers ? now - before : 0;
    }
}

/* Ends the collectors that are, or are about to be, under systemd. */
static void evict_strays(void) {
    struct group_census census;
    for (int64_t deadline = kernel_now() + COLLECTOR_PATIENCE_MS * MS;
         control_group_count(unit.group, launcher, &census) && census.stray_keepers &&
         kernel_now() < deadline;
         pause_briefly())
        if (census.stray_collector)
            kernel(SYS_kill, census.stray_collector, SIGTERM);
}

bool forking_unit_lets_start(void) {
    forking_unit_prepare();
    if (!nests)
        return true;
    if (!launcher || !control_group_count(unit.group, launcher, &(struct group_census){0})) {
        settings_complain("the collector would keep systemd from finding this service's main "
                          "process; " WAY_OUT "; the program runs on unwatched");
        return false;
    }
    is_preloaded = true;
    if (launcher == image.pid)
        return false;
    if (is_launching())
        evict_strays();
    return true;
}

void forking_unit_before_fork(void) {
    is_launchers_child =
        !muted && is_launching() && nests && launcher == image.pid && !state_ring();
}

bool forking_unit_passes_on(void) {
    if (!is_preloaded || !launcher)
        return false;
    if (!is_launchers_child)
        await_quiet(CHILD_PATIENCE_MS);
    evict_strays();
    return true;
}

bool forking_unit_hurries_exit(void) {
    return is_preloaded && is_launching();
}

/* The wait also makes up for the time that we add to a daemon's second fork, which must be over
 * before the guess. */
void forking_unit_before_exit(void) {
    if (!launcher || launcher != image.pid || !state_is_ours())
        return;
    await_quiet(LAUNCHER_PATIENCE_MS);
    if (!nests)
        return;
    evict_strays();
    await_quiet(CHILD_PATIENCE_MS);
    struct group_census census;
    if (control_group_count(unit.group, launcher, &census) && census.others && !census.collectors)
        settings_complain("the collector had to leave, for systemd to find this service's main "
                          "process; " WAY_OUT "; the program runs on unwatched");
}
