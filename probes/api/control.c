/* The public calls that start, stop and tune sampling. */
#include "probes/api/api.h"
#include "probes/libc/real.h"
#include "probes/record/heap.h"

_Static_assert((int)PROFTOP_PROBES_ALL == PROBES_FIRST && (int)PROFTOP_PROBE_LOCKS == PROBE_LOCKS &&
                   (int)PROFTOP_PROBE_FDS == PROBE_FDS,
               "the public probes are the ring's");

/* A stop may wait for the collector, so it holds only start_lock, which blocks only a start. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, start_lock = PTHREAD_MUTEX_INITIALIZER;
static int errno_of_holder;
SPARSE static char start_error[400];

void api_lock(void) {
    REAL(pthread_mutex_lock)(&lock);
    errno_of_holder = errno;
}

enum proftop_status api_unlock(enum proftop_status status) {
    if (status != PROFTOP_SYSTEM)
        errno = errno_of_holder;
    REAL(pthread_mutex_unlock)(&lock);
    return status;
}

void api_forked(void) {
    lock = start_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    api_forget_profile(true);
}

const char *proftop_strerror(enum proftop_status status) {
    static const char messages[][72] = {
        [-PROFTOP_OK] = "success",
        [-PROFTOP_INVALID] = "an argument is missing or out of range",
        [-PROFTOP_NOT_RUNNING] = "sampling is off",
        [-PROFTOP_BUSY] = "already started",
        [-PROFTOP_NO_COLLECTOR] = "the collector, proftop-collector, is missing or does not answer",
        [-PROFTOP_BAD_SOCKET] = "the socket cannot be used",
        [-PROFTOP_EXISTS] = "the name or key is there already",
        [-PROFTOP_NOT_FOUND] = "no such key or profile",
        [-PROFTOP_BUILT_IN] = "a built-in profile cannot be changed",
        [-PROFTOP_FULL] = "too many profiles or meters",
        [-PROFTOP_SYSTEM] = "a system call failed",
    };
    return status <= 0 && status > -(int)LENGTH_OF(messages) ? messages[-status] : "unknown error";
}

/* Programs have PROFTOP_PROBES_ALL compiled in, so its value cannot grow with the probes. */
static uint32_t probes_meant(unsigned probes) {
    return probes == PROFTOP_PROBES_ALL ? PROBES_ALL : probes;
}

/* A caller built against an older header gives fewer fields; the rest count as zero. */
static bool apply_options(struct settings *settings, const struct proftop_options *given) {
    struct proftop_options options = {0};
    uint32_t sampler = settings->sampler;
    if (given && given->size < sizeof given->size)
        return false;
    if (given)
        memcpy(&options, given, given->size < sizeof options ? given->size : sizeof options);
    if (options.hz > HZ_MAX || options.heap_rate > HEAP_RATE_MAX ||
        (options.probes & ~(unsigned)PROBES_ALL) || options.history_mib > HISTORY_MIB_MAX ||
        (options.sampler && !sampler_parse(options.sampler, &sampler)) ||
        (options.output && settings_check_output(options.output)))
        return false;
    settings->sampler = (enum cpu_sampler)sampler;
    settings->socket = options.socket ?: settings->socket;
    settings->output = options.output ?: settings->output;
    settings->history_mib = options.history_mib ?: settings->history_mib;
    settings->sampling.hz = options.hz ? options.hz : settings->sampling.hz;
    settings->sampling.probes =
        options.probes ? probes_meant(options.probes) : settings->sampling.probes;
    if (options.heap_rate) {
        settings->sampling.heap_rate = options.heap_rate;
        settings->sampling.heap_rate_adapts = false;
    }
    return true;
}

static enum proftop_status start(const struct proftop_options *options) {
    if (state_ring())
        return PROFTOP_BUSY;
    struct settings settings;
    settings_read(&settings, true);
    if (!apply_options(&settings, options))
        return PROFTOP_INVALID;
    enum proftop_status status = session_start(&settings, start_error, sizeof start_error);
    if (status == PROFTOP_SYSTEM)
        errno = EPERM;
    return status;
}

enum proftop_status proftop_start(const struct proftop_options *options) {
    REAL(pthread_mutex_lock)(&start_lock);
    api_lock();
    start_error[0] = '\0';
    enum proftop_status status = start(options);
    if (!start_error[0])
        memcpy(start_error, proftop_strerror(status), strlen(proftop_strerror(status)) + 1);
    REAL(pthread_mutex_unlock)(&start_lock);
    return api_unlock(status);
}

const char *proftop_start_error(void) {
    return start_error;
}

enum proftop_status proftop_stop(void) {
    int saved_errno = errno;
    REAL(pthread_mutex_lock)(&start_lock);
    bool is_running = state_ring();
    if (is_running) {
        session_stop();
        api_forget_profile(false);
    }
    REAL(pthread_mutex_unlock)(&start_lock);
    errno = saved_errno;
    return is_running ? PROFTOP_OK : PROFTOP_NOT_RUNNING;
}

const char *proftop_socket(void) {
    return state_ring() ? session.endpoint.path : NULL;
}

static enum proftop_status may_change(const struct ring_header *ring, bool is_valid) {
    heap_restart_countdown();
    return !is_valid ? PROFTOP_INVALID : ring ? PROFTOP_OK : PROFTOP_NOT_RUNNING;
}

enum proftop_status proftop_set_hz(unsigned hz) {
    struct ring_header *ring = state_ring();
    enum proftop_status status = may_change(ring, hz >= 1 && hz <= HZ_MAX);
    if (status == PROFTOP_OK)
        ring->settings.hz = hz;
    return status;
}

enum proftop_status proftop_set_heap_rate(unsigned bytes) {
    struct ring_header *ring = state_ring();
    enum proftop_status status = may_change(ring, bytes <= HEAP_RATE_MAX);
    if (status == PROFTOP_OK) {
        ring->settings.heap_rate_adapts = false;
        ring->settings.heap_rate = bytes;
    }
    return status;
}

enum proftop_status proftop_set_probes(unsigned probes) {
    struct ring_header *ring = state_ring();
    enum proftop_status status = may_change(ring, !(probes & ~(unsigned)PROBES_ALL));
    if (status == PROFTOP_OK)
        ring->settings.probes = probes_meant(probes);
    return status;
}
