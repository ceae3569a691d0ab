#include "probes/session/session.h"

#include "probes/base/environment.h"
#include "probes/base/glibc.h"
#include "probes/record/heap.h"
#include "probes/record/lock_lives.h"
#include "probes/record/modules.h"
#include "probes/record/openers.h"
#include "probes/record/site_key.h"
#include "probes/record/threads.h"
#include "probes/seccomp/inherited_filters.h"
#include "probes/session/collector_launch.h"
#include "probes/signals/sample_handler.h"
#include "probes/signals/signal_stacks.h"
#include "probes/signals/timers.h"
#include "probes/systemd/forking_unit.h"

#include <linux/futex.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>

/* The longest that an exit waits for PROFTOP_OUTPUT to be written. */
enum { EXIT_TIMEOUT_MS = 2000 };
/* The longest that a start waits for perf events. */
enum { PERF_TIMEOUT_MS = 1000 };
/* And that a new seccomp filter waits for our system calls in other threads. */
enum { CALLS_TIMEOUT_MS = 2000 };

struct session session;
static enum cpu_sampler sampler;
static uint64_t lineage[2];
static uint32_t lasting_failures;

static bool send_greeting(int connection, struct greeting *greeting, int fd) {
    greeting->magic = RING_MAGIC;
    greeting->pid = image.pid;
    memcpy(greeting->lineage, lineage, sizeof lineage);
    return endpoint_send(connection, greeting, fd);
}

int session_request(struct greeting *request, int fd) {
    struct endpoint copy = session.endpoint;
    int connection = endpoint_connect(&copy);
    openers_note_own(connection);
    if (connection >= 0 && send_greeting(connection, request, fd))
        return connection;
    openers_forget(connection);
    kernel(SYS_close, connection);
    return -1;
}

/* A ring that the collector has not received yet is a descriptor in flight, and the kernel limits a
 * user's to the sender's RLIMIT_NOFILE. Halving it for the send leaves half to the host. */
static bool send_ring(int connection, struct greeting *greeting, int fd) {
    struct rlimit limit = {0};
    bool lowers = !greeting->join.is_late &&
                  kernel(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) == 0 &&
                  kernel(SYS_prlimit64, 0, RLIMIT_NOFILE,
                         (&(struct rlimit){limit.rlim_cur / 2, limit.rlim_max}), NULL) == 0;
    bool is_sent = send_greeting(connection, greeting, fd);
    if (lowers)
        kernel(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
    return is_sent;
}

enum { NOT_CONNECTED = -1 };

/* Hands a new ring over, without waiting for an answer, and closes the connection. Without one it
 * connects at the last moment, so that the collector wakes once and finds the greeting there. */
static bool join(int connection, bool is_late) {
    int fd = ring_create(&session.sampling);
    struct greeting greeting = {
        .kind = GREETING_JOIN,
        .join = {session.parent_pid, lasting_failures | (fd < 0 ? FAILURE_NO_RING : 0), is_late,
                 image.data_bytes, image.heap_buckets, sampler, connection == NOT_CONNECTED,
                 kernel_now(), .generation = image.generation}};
    kernel(SYS_prctl, PR_GET_NAME, greeting.join.name);
    if (fd >= 0) {
        modules_announce_permanent();
        image.has_timers = sampler != SAMPLER_PERF;
        if (image.has_timers)
            sample_handler_install();
        heap_restart_countdown();
        threads_start_all();
        session.announce_custom();
        openers_announce();
    }
    if (connection == NOT_CONNECTED)
        connection = endpoint_connect(&session.endpoint);
    image.collector_pid = connection >= 0 ? session.endpoint.collector_pid : 0;
    /* Under Yama, this is what lets the collector read the stacks of parked threads. */
    if (image.collector_pid > 0)
        kernel(SYS_prctl, PR_SET_PTRACER, image.collector_pid);
    bool has_joined = connection >= 0 && send_ring(connection, &greeting, fd);
    greeting.join.failures |= FAILURE_CROWDED_JOIN;
    /* Even without its ring the collector watches it from outside, and counts the loss. */
    bool is_known = has_joined || (connection >= 0 && send_greeting(connection, &greeting, -1));
    session.children_join = is_known || connection == -EAGAIN;
    kernel(SYS_close, connection);
    kernel(SYS_close, fd);
    if (!has_joined)
        timers_shut_down();
    return has_joined;
}

static const char *explain(int error) {
    switch (-error) {
    case EPERM:
        return "it belongs to another user";
    case EPROTO:
    case EADDRINUSE:
        return "another program is listening there";
    case ENOTSOCK:
        return "a file that is not a socket is in the way";
    default:
        return glibc_error_text(-error);
    }
}

static enum proftop_status start_collector(const struct settings *given, int *error, char *problem,
                                           size_t size) {
    char program[PATH_MAX];
    if (!collector_find(program)) {
        snprintf(problem, size,
                 "the collector, proftop-collector, is not installed beside %s; reinstall proftop",
                 collector_library_name());
        return PROFTOP_NO_COLLECTOR;
    }
    int viewers, joiners;
    if ((*error = endpoint_listen(&session.endpoint, &viewers, &joiners)))
        return PROFTOP_OK;
    struct settings settings = *given;
    const char *fault = settings.output ? settings_check_output(settings.output) : NULL;
    if (fault) {
        settings_warn("PROFTOP_OUTPUT=%.200s will not be written: %s", settings.output, fault);
        settings.output = NULL;
    }
    settings_prepare_incidents(&settings);
    session.has_output = settings.output;
    int result = collector_launch(program, &session.endpoint, &settings, viewers, joiners);
    kernel(SYS_close, viewers);
    kernel(SYS_close, joiners);
    if (result == 0)
        return PROFTOP_OK;
    kernel_named(CPU_UNLINK(session.endpoint.path));
    snprintf(problem, size, "cannot start the collector %.200s: %s", program,
             collector_explain(program, result));
    return PROFTOP_NO_COLLECTOR;
}

static void prepare_to_join(const struct settings *settings) {
    static bool is_prepared;
    session.sampling = settings->sampling;
    sampler = avoids_signals ? SAMPLER_PERF : settings->sampler;
    session.parent_pid = (int32_t)kernel(SYS_getppid);
    if (is_prepared) {
        heap_filter_clear();
        lock_lives_forget_all();
        return;
    }
    is_prepared = true;
    kernel(SYS_getrandom, lineage, sizeof lineage, GRND_NONBLOCK);
    site_key_prepare();
    lasting_failures |= session.prepare_allocator();
}

/* With no timer, nothing is sampled until the collector has opened its perf events. Descendants
 * inherit the events, and so need not wait. */
static void await_perf_events(void) {
    struct ring_header *ring = state_ring();
    struct timespec timeout = kernel_timespec(PERF_TIMEOUT_MS * MS);
    if (ring && !image.has_timers)
        kernel(SYS_futex, &ring->is_sampled, FUTEX_WAIT, 0, &timeout);
}

enum proftop_status session_start(const struct settings *settings, char *problem, size_t size) {
    if (!image.pid || probes_disabled ||
        (session.is_loaded &&
         !inherited_filters_allow(settings->output ? FOR_OUTPUT : FOR_START))) {
        if (!inherited_filters_explain(problem, size))
            snprintf(problem, size, "this process or this kernel does not allow sampling");
        return PROFTOP_SYSTEM;
    }
    session.endpoint = (struct endpoint){0};
    const char *fault = endpoint_choose(&session.endpoint, settings->socket);
    int connection = fault ? -EINVAL : endpoint_connect(&session.endpoint), error = 0;
    if (connection == -ENOENT || connection == -ECONNREFUSED) {
        enum proftop_status status = start_collector(settings, &error, problem, size);
        if (status != PROFTOP_OK)
            return status;
        /* Where another process has just started a collector, join that one. */
        if (error)
            session.endpoint.join_name[0] = '\0';
        connection = !error || error == -EADDRINUSE ? endpoint_connect(&session.endpoint) : error;
    }
    if (connection >= 0) {
        prepare_to_join(settings);
        if (join(connection, session.is_loaded)) {
            await_perf_events();
            return PROFTOP_OK;
        }
        connection = -ECONNRESET;
    }
    snprintf(problem, size, "cannot use the socket %.200s: %s",
             settings->socket ?: session.endpoint.path,
             fault ?: explain(error && error != -EADDRINUSE ? error : connection));
    return PROFTOP_BAD_SOCKET;
}

static void report_last_event(const struct event *last, bool always_waits) {
    struct ring_header *ring = state_ring();
    if (!ring || !state_is_ours())
        return;
    bool waits = always_waits || ((session.has_output || ring->wants_exit_wait) &&
                                  !forking_unit_forbids_exit_wait());
    modules_announce_transient();
    ring->exit_ack = waits ? EXIT_ACK_AWAITED : EXIT_ACK_NONE;
    if (!ring_write_timed(last, self.tid, kernel_now()) || !waits)
        return;
    ring_wake_collector();
    struct timespec pause = kernel_timespec(20 * MS);
    for (int64_t deadline = kernel_now() + EXIT_TIMEOUT_MS * MS;
         ring->exit_ack == EXIT_ACK_AWAITED && kernel_now() < deadline;)
        if (kernel(SYS_futex, &ring->exit_ack, FUTEX_WAIT, EXIT_ACK_AWAITED, &pause) != 0 &&
            image.collector_pid > 0 && kernel(SYS_kill, image.collector_pid, 0) == -ESRCH)
            return;
    if (ring->exit_ack == EXIT_ACK_SENT && ring->exit_complaint[0])
        settings_warn("%.*s", (int)sizeof ring->exit_complaint, ring->exit_complaint);
}

void session_stop(void) {
    report_last_event(&(struct event){EVENT_STOP}, true);
    timers_shut_down();
    session.children_join = session.has_output = false;
}

/* The wait is bounded, since a call may be blocked, or have been left by a jump. */
static void block_system_calls(void) {
    struct timespec pause = kernel_timespec(MS);
    kernel_calls_blocked = true;
    for (int waits = 0; kernel_calls_under_way > 0 && waits < CALLS_TIMEOUT_MS; waits++)
        kernel_unchecked(SYS_nanosleep, &pause, NULL);
}

void session_disable(enum failure cause) {
    /* A child of vfork must not change the memory that it shares with its parent. */
    if (!probes_disabled && image.pid && !state_is_ours())
        return;
    char *inherited = environment_get(JOIN_VARIABLE);
    if (inherited && cause == FAILURE_SECCOMP)
        inherited[0] = '-';
    if (probes_disabled)
        return;
    state_report(cause);
    if (image.pid)
        timers_shut_down();
    sample_handler_wait_until_idle();
    if (self.slot)
        signal_stacks_remove(self.slot);
    probes_disabled = true;
    session.children_join = false;
    block_system_calls();
}

void session_at_exit(int status, void *unused) {
    if (state_ring())
        report_last_event(
            &(struct event){EVENT_EXIT,
                            .subject = (uint64_t)kernel_cpu_time(CLOCK_PROCESS_CPUTIME_ID),
                            .amount = (uint64_t)kernel_cpu_time(CLOCK_THREAD_CPUTIME_ID),
                            .detail = (uint8_t)status},
            false);
    forking_unit_before_exit();
}

void session_join(const struct settings *settings) {
    if (settings)
        prepare_to_join(settings);
    join(NOT_CONNECTED, false);
}
