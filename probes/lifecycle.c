#include "probes/lifecycle.h"

#include "probes/api.h"
#include "probes/collector_start.h"
#include "probes/custom.h"
#include "probes/environment.h"
#include "probes/forking_unit.h"
#include "probes/heap.h"
#include "probes/modules.h"
#include "probes/next.h"
#include "probes/prior_filters.h"
#include "probes/signal_stacks.h"
#include "probes/signals.h"
#include "probes/site_key.h"
#include "probes/timers.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>

/* Tells a program that descends from a watched one where to join: "JOIN_NAME:SOCKET". A first
 * character of '-' tells it that it must not try. */
#define JOIN_VARIABLE "PROFTOP_JOIN"

/* The longest that an exit waits for PROFTOP_OUTPUT to be written. */
enum { FAREWELL_TIMEOUT_MS = 2000 };
/* The longest that a start waits for perf events. */
enum { PERF_TIMEOUT_MS = 1000 };
/* And that a new seccomp filter waits for our system calls in other threads. */
enum { CALLS_TIMEOUT_MS = 2000 };

/* std::terminate, which every C++ library has. */
extern void _ZSt9terminatev(void) __attribute__((weak));

static struct endpoint endpoint;
static struct ring_settings sampling;
static enum cpu_sampler sampler;
static uint64_t family[2];
static uint32_t lasting_troubles;
static int32_t parent_pid;
static bool is_loaded, children_join, has_output;

const char *lifecycle_socket_path(void) {
    return endpoint.path;
}

static bool send_greeting(int connection, struct greeting *greeting, int fd) {
    greeting->magic = RING_MAGIC;
    greeting->pid = image.pid;
    memcpy(greeting->family, family, sizeof family);
    return endpoint_send(connection, greeting, fd);
}

int lifecycle_ask(struct greeting *request, int fd) {
    struct endpoint copy = endpoint;
    int connection = endpoint_connect(&copy);
    if (connection >= 0 && send_greeting(connection, request, fd))
        return connection;
    kernel(SYS_close, connection);
    return -1;
}

/* Rings that wait for a busy collector are descriptors in flight, of which a user may have only as
 * many as the sender may open. Half of them are left for the host's own. */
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
    int fd = ring_create(&sampling);
    struct greeting greeting = {.kind = GREETING_JOIN,
                                .join = {parent_pid,
                                         lasting_troubles | (fd < 0 ? TROUBLE_NO_RING : 0), is_late,
                                         image.data_bytes, image.heap_buckets, sampler,
                                         connection == NOT_CONNECTED, kernel_now()}};
    kernel(SYS_prctl, PR_GET_NAME, greeting.join.name);
    if (fd >= 0) {
        modules_announce_permanent();
        custom_announce_profiles();
        custom_announce_meters();
        image.has_timers = sampler != SAMPLER_PERF;
        if (image.has_timers)
            signals_install();
        heap_restart_countdown();
        threads_start_all();
        custom_announce_keys();
    }
    if (connection == NOT_CONNECTED)
        connection = endpoint_connect(&endpoint);
    image.collector_pid = connection >= 0 ? endpoint.collector_pid : 0;
    /* Under Yama, this is what lets the collector read the stacks of parked threads. */
    if (image.collector_pid > 0)
        kernel(SYS_prctl, PR_SET_PTRACER, image.collector_pid);
    bool has_joined = connection >= 0 && send_ring(connection, &greeting, fd);
    greeting.join.troubles |= TROUBLE_CROWDED_JOIN;
    /* Even without its ring the collector watches it from outside, and counts the loss. */
    bool is_known = has_joined || (connection >= 0 && send_greeting(connection, &greeting, -1));
    children_join = is_known || connection == -EAGAIN;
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
        return strerrordesc_np(-error);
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
    if ((*error = endpoint_listen(&endpoint, &viewers, &joiners)))
        return PROFTOP_OK;
    struct settings settings = *given;
    const char *fault = settings.output ? settings_check_output(settings.output) : NULL;
    if (fault) {
        settings_complain("PROFTOP_OUTPUT=%.200s will not be written: %s", settings.output, fault);
        settings.output = NULL;
    }
    has_output = settings.output;
    int result = collector_start(program, &endpoint, &settings, viewers, joiners);
    kernel(SYS_close, viewers);
    kernel(SYS_close, joiners);
    if (result == 0)
        return PROFTOP_OK;
    kernel(SYS_unlink, endpoint.path);
    snprintf(problem, size, "cannot start the collector %.200s: %s", program,
             collector_explain(program, result));
    return PROFTOP_NO_COLLECTOR;
}

static void prepare_to_join(const struct settings *settings) {
    static bool is_prepared;
    sampling = settings->sampling;
    sampler = signals_are_wanted() ? settings->sampler : SAMPLER_PERF;
    parent_pid = (int32_t)kernel(SYS_getppid);
    if (is_prepared) {
        memset((void *)image.heap_filter, 0, sizeof image.heap_filter);
        return;
    }
    is_prepared = true;
    kernel(SYS_getrandom, family, sizeof family, GRND_NONBLOCK);
    site_key_prepare();
    cxx_new_calibrate();
    if (malloc_is_hooked())
        allocator_extras_install();
    else
        lasting_troubles |= TROUBLE_OWN_ALLOCATOR;
}

/* With no timer, all that ran before the collector was up would have no stack. Descendants inherit
 * the events, and so need not wait. */
static void await_perf_events(void) {
    struct ring_header *ring = state_ring();
    struct timespec timeout = kernel_timespec(PERF_TIMEOUT_MS * MS);
    if (ring && !image.has_timers)
        kernel(SYS_futex, &ring->is_sampled, FUTEX_WAIT, 0, &timeout);
}

enum proftop_status lifecycle_start(const struct settings *settings, char *problem, size_t size) {
    if (!image.pid || muted ||
        (is_loaded && !prior_filters_allow(settings->output ? FOR_OUTPUT : FOR_START))) {
        if (!prior_filters_explain(problem, size))
            snprintf(problem, size, "this process or this kernel does not allow sampling");
        return PROFTOP_SYSTEM;
    }
    endpoint = (struct endpoint){0};
    const char *fault = endpoint_choose(&endpoint, settings->socket);
    int connection = fault ? -EINVAL : endpoint_connect(&endpoint), error = 0;
    if (connection == -ENOENT || connection == -ECONNREFUSED) {
        enum proftop_status status = start_collector(settings, &error, problem, size);
        if (status != PROFTOP_OK)
            return status;
        /* Where another process has just started a collector, join that one. */
        if (error)
            endpoint.join_name[0] = '\0';
        connection = !error || error == -EADDRINUSE ? endpoint_connect(&endpoint) : error;
    }
    if (connection >= 0) {
        prepare_to_join(settings);
        if (join(connection, is_loaded)) {
            await_perf_events();
            return PROFTOP_OK;
        }
        connection = -ECONNRESET;
    }
    snprintf(problem, size, "cannot use the socket %.200s: %s", settings->socket ?: endpoint.path,
             fault ?: explain(error && error != -EADDRINUSE ? error : connection));
    return PROFTOP_BAD_SOCKET;
}

static void take_leave(const struct event *last, bool always_waits) {
    struct ring_header *ring = state_ring();
    if (!ring || !state_is_ours())
        return;
    bool waits =
        always_waits || ((has_output || ring->wants_farewell) && !forking_unit_hurries_exit());
    modules_announce_transient();
    ring->farewell = waits ? FAREWELL_ASKED : FAREWELL_NONE;
    if (!ring_write_timed(last, self.tid, kernel_now()) || !waits)
        return;
    ring_wake_collector();
    struct timespec pause = kernel_timespec(20 * MS);
    for (int64_t deadline = kernel_now() + FAREWELL_TIMEOUT_MS * MS;
         ring->farewell == FAREWELL_ASKED && kernel_now() < deadline;)
        if (kernel(SYS_futex, &ring->farewell, FUTEX_WAIT, FAREWELL_ASKED, &pause) != 0 &&
            image.collector_pid > 0 && kernel(SYS_kill, image.collector_pid, 0) == -ESRCH)
            return;
    if (ring->farewell == FAREWELL_GIVEN && ring->farewell_error[0])
        settings_complain("%.*s", (int)sizeof ring->farewell_error, ring->farewell_error);
}

void lifecycle_stop(void) {
    take_leave(&(struct event){EVENT_STOP}, true);
    timers_shut_down();
    children_join = has_output = false;
}

/* The wait is bounded, since a call may be blocked, or have been left by a jump. */
static void bar_system_calls(void) {
    struct timespec pause = kernel_timespec(MS);
    kernel_is_barred = true;
    for (int waits = 0; kernel_calls_under_way > 0 && waits < CALLS_TIMEOUT_MS; waits++)
        kernel_regardless(SYS_nanosleep, &pause, NULL);
}

void lifecycle_mute(enum trouble cause) {
    /* A child of vfork shares our memory, which is its parent's to change. */
    if (!muted && image.pid && !state_is_ours())
        return;
    char *inherited = environment_get(JOIN_VARIABLE);
    if (inherited && cause == TROUBLE_SECCOMP)
        inherited[0] = '-';
    if (muted)
        return;
    state_report(cause);
    if (image.pid)
        timers_shut_down();
    signals_wait_for_handlers();
    if (self.slot)
        signal_stacks_remove(self.slot);
    muted = true;
    children_join = false;
    bar_system_calls();
}

static void on_exit_status(int status, void *unused) {
    if (state_ring())
        take_leave(&(struct event){EVENT_EXIT,
                                   .subject = (uint64_t)kernel_cpu_time(CLOCK_PROCESS_CPUTIME_ID),
                                   .amount = (uint64_t)kernel_cpu_time(CLOCK_THREAD_CPUTIME_ID),
                                   .detail = (uint8_t)status},
                   false);
    forking_unit_before_exit();
}

EXPORT void _exit(int status) {
    on_exit_status(status, NULL);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) {
    _exit(status);
}

static void before_fork(void) {
    struct ring_header *ring = state_ring();
    parent_pid = image.pid;
    /* Or every child would look these up anew, at the price of several page faults. */
    (void)NEXT(execve), (void)NEXT(execvp), (void)NEXT(sigaction), (void)NEXT(_exit);
    forking_unit_before_fork();
    if (ring) {
        sampling = ring->settings;
        ring->spawns++;
    }
}

static void start_as_first(void);

static void in_child(void) {
    if (muted || !parent_pid)
        return;
    image.pid = (int32_t)kernel(SYS_getpid);
    kernel_calls_under_way = 0;
    has_output = false;
    threads_forked();
    api_forked();
    if (forking_unit_passes_on())
        start_as_first();
    else if (children_join)
        join(NOT_CONNECTED, false);
}

static bool is_preloaded(void) {
    const char *list = environment_get("LD_PRELOAD"),
               *name = strrchr(collector_library_name(), '/');
    return list && strstr(list, name ? name + 1 : collector_library_name());
}

static bool is_descendant(void) {
    const char *inherited = environment_get(JOIN_VARIABLE),
               *socket = environment_get("PROFTOP_SOCKET");
    const char *colon = inherited ? strchr(inherited, ':') : NULL;
    return colon && socket && strcmp(colon + 1, socket) == 0 &&
           colon - inherited < JOIN_NAME_BYTES && strlen(socket) < sizeof endpoint.path;
}

/* A descendant joins its ancestor's collector or none, and leaves the complaining to the ancestor.
 */
static bool start_as_descendant(void) {
    if (!is_descendant())
        return false;
    const char *inherited = environment_get(JOIN_VARIABLE),
               *socket = environment_get("PROFTOP_SOCKET"), *colon = strchr(inherited, ':');
    struct settings settings;
    settings_read(&settings, false);
    memcpy(endpoint.join_name, inherited, (size_t)(colon - inherited));
    memcpy(endpoint.path, socket, strlen(socket));
    if (image.pid && endpoint.join_name[0]) {
        prepare_to_join(&settings);
        join(NOT_CONNECTED, false);
    }
    return true;
}

static void start_as_first(void) {
    static char socket_entry[sizeof "PROFTOP_SOCKET=" + SOCKET_PATH_BYTES];
    static char join_entry[sizeof JOIN_VARIABLE "=" + JOIN_NAME_BYTES + SOCKET_PATH_BYTES];
    struct settings settings;
    char problem[400];
    settings_read(&settings, true);
    if (lifecycle_start(&settings, problem, sizeof problem) != PROFTOP_OK) {
        settings_complain("%s; the program runs on unwatched", problem);
        endpoint.join_name[0] = '\0';
    }
    snprintf(socket_entry, sizeof socket_entry, "PROFTOP_SOCKET=%s", endpoint.path);
    snprintf(join_entry, sizeof join_entry, JOIN_VARIABLE "=%s:%s", endpoint.join_name,
             endpoint.path);
    environment_export(socket_entry);
    if (!forking_unit_nests())
        environment_export(join_entry);
    prior_filters_export();
}

static void mute_if_filtered(bool starts) {
    static char join_entry[] = JOIN_VARIABLE "=-";
    enum call_purpose first = environment_get("PROFTOP_OUTPUT") ? FOR_OUTPUT : FOR_START;
    muted = muted || !prior_filters_allow(starts && !is_descendant() ? first : FOR_PROBES);
    if (muted && starts && prior_filters_explain(NULL, 0)) {
        prior_filters_complain();
        environment_export(join_entry);
    }
}

__attribute__((constructor)) static void load(void) {
    int saved_errno = errno;
    const char *inherited = environment_get(JOIN_VARIABLE);
    muted = muted || (inherited && inherited[0] == '-');
    if (muted || settings_read_sampler(false) == SAMPLER_PERF)
        signals_forgo();
    next_resolve();
    malloc_prepare();
    /* Failing to find them would have every C program set up its heap. */
    if (_ZSt9terminatev)
        cxx_new_prepare();
    bool starts = is_preloaded() || environment_get("PROFTOP_SOCKET");
    mute_if_filtered(starts);
    if (!muted && kernel(SYS_madvise, &image, sizeof image, MADV_WIPEONFORK) == 0) {
        image.pid = (int32_t)kernel(SYS_getpid);
        threads_prepare();
        modules_prepare();
        pthread_atfork(before_fork, NULL, in_child);
        on_exit(on_exit_status, NULL);
    }
    if (!muted && starts && !start_as_descendant() && forking_unit_lets_start())
        start_as_first();
    is_loaded = true;
    errno = saved_errno;
}

/* gcc's AddressSanitizer refuses to run behind any preloaded library unless told otherwise. */
EXPORT __attribute__((weak)) const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
