/* The library's constructor, which starts the probes where the environment asks for that, and its
 * fork handlers. */
#include "probes/api/api.h"
#include "probes/base/environment.h"
#include "probes/hooks/allocator.h"
#include "probes/libc/real.h"
#include "probes/record/modules.h"
#include "probes/record/threads.h"
#include "probes/record/turns.h"
#include "probes/ring/ring.h"
#include "probes/seccomp/inherited_filters.h"
#include "probes/session/collector_launch.h"
#include "probes/session/session.h"
#include "probes/systemd/forking_unit.h"

/* std::terminate, which every C++ library has. */
extern void _ZSt9terminatev(void) __attribute__((weak));

static void before_fork(void) {
    struct ring_header *ring = state_ring();
    session.parent_pid = image.pid;
    /* Or every child would look these up anew, at the price of several page faults. */
    (void)REAL(execve), (void)REAL(execvp), (void)REAL(sigaction), (void)REAL(_exit);
    forking_unit_before_fork();
    if (ring) {
        session.sampling = ring->settings;
        ring->spawns++;
    }
}

static bool is_preloaded(void) {
    const char *list = environment_get("LD_PRELOAD"),
               *name = strrchr(collector_library_name(), '/');
    return list && strstr(list, name ? name + 1 : collector_library_name());
}

/* True where an ancestor has left the address of its collector in the environment. */
static bool inherit_endpoint(const char *inherited) {
    const char *socket = environment_get("PROFTOP_SOCKET");
    const char *colon = inherited ? strchr(inherited, ':') : NULL;
    if (!colon || !socket || strcmp(colon + 1, socket) != 0 ||
        colon - inherited >= JOIN_NAME_BYTES || strlen(socket) >= sizeof session.endpoint.path)
        return false;
    memcpy(session.endpoint.join_name, inherited, (size_t)(colon - inherited));
    memcpy(session.endpoint.path, socket, strlen(socket));
    return true;
}

/* A descendant joins its ancestor's collector or none. Only the ancestor prints warnings. */
static void start_as_descendant(void) {
    struct settings settings;
    settings_read(&settings, false);
    if (image.pid && session.endpoint.join_name[0])
        session_join(&settings);
}

static void start_as_first(void) {
    static char socket_entry[sizeof "PROFTOP_SOCKET=" + SOCKET_PATH_BYTES];
    static char join_entry[sizeof JOIN_VARIABLE "=" + JOIN_NAME_BYTES + SOCKET_PATH_BYTES];
    struct settings settings;
    char problem[400];
    settings_read(&settings, true);
    if (session_start(&settings, problem, sizeof problem) != PROFTOP_OK) {
        settings_warn("%s; the program runs on unwatched", problem);
        session.endpoint.join_name[0] = '\0';
    }
    snprintf(socket_entry, sizeof socket_entry, "PROFTOP_SOCKET=%s", session.endpoint.path);
    snprintf(join_entry, sizeof join_entry, JOIN_VARIABLE "=%s:%s", session.endpoint.join_name,
             session.endpoint.path);
    environment_export(socket_entry);
    if (!forking_unit_nests())
        environment_export(join_entry);
    inherited_filters_export();
}

static void in_child(void) {
    if (probes_disabled || !session.parent_pid)
        return;
    image.pid = (int32_t)kernel(SYS_getpid);
    kernel_calls_under_way = 0;
    session.has_output = false;
    ring_forked();
    thread_slots_forked();
    turns_forked();
    api_forked();
    if (forking_unit_child_starts_afresh())
        start_as_first();
    else if (session.children_join)
        session_join(NULL);
}

static void disable_if_filtered(bool starts, bool is_descendant) {
    static char join_entry[] = JOIN_VARIABLE "=-";
    enum call_purpose first = environment_get("PROFTOP_OUTPUT") ? FOR_OUTPUT : FOR_START;
    probes_disabled =
        probes_disabled || !inherited_filters_allow(starts && !is_descendant ? first : FOR_PROBES);
    if (probes_disabled && starts && inherited_filters_explain(NULL, 0)) {
        inherited_filters_warn();
        environment_export(join_entry);
    }
}

__attribute__((constructor)) static void load(void) {
    int saved_errno = errno;
    const char *inherited = environment_get(JOIN_VARIABLE);
    probes_disabled = probes_disabled || (inherited && inherited[0] == '-');
    if (probes_disabled || settings_read_sampler(false) == SAMPLER_PERF)
        avoids_signals = true;
    real_resolve();
    real_find_libc();
    malloc_prepare();
    /* In a C program the lookup would fail, and a failed dlsym calls malloc. */
    if (_ZSt9terminatev)
        cxx_new_prepare();
    bool starts = is_preloaded() || environment_get("PROFTOP_SOCKET");
    bool is_descendant = inherit_endpoint(inherited);
    disable_if_filtered(starts, is_descendant);
    if (!probes_disabled && kernel(SYS_madvise, &image, sizeof image, MADV_WIPEONFORK) == 0) {
        session.prepare_allocator = malloc_prepare_sampling;
        session.announce_custom = api_announce_custom;
        image.pid = (int32_t)kernel(SYS_getpid);
        threads_prepare();
        modules_prepare();
        pthread_atfork(before_fork, NULL, in_child);
        on_exit(session_at_exit, NULL);
    }
    if (!probes_disabled && is_descendant)
        start_as_descendant();
    else if (!probes_disabled && starts && forking_unit_lets_start())
        start_as_first();
    session.is_loaded = true;
    errno = saved_errno;
}

/* gcc's AddressSanitizer refuses to run behind any preloaded library unless told otherwise. */
EXPORT __attribute__((weak)) const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
