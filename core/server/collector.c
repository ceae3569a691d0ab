#include "core/server/collector.h"

#include "core/collect/attach.h"
#include "core/collect/lifecycle.h"
#include "core/collect/offcpu/poller.h"
#include "core/collect/perf/records.h"
#include "core/collect/ring/header.h"
#include "core/collect/ring/records.h"
#include "core/collect/ring/spawns.h"
#include "core/collect/sampler_choice.h"
#include "core/collect/tick.h"
#include "core/server/daemonize.h"
#include "core/server/event_loop.h"
#include "core/server/host_info.h"
#include "core/server/incident_queue.h"
#include "core/server/listeners.h"
#include "core/server/output.h"
#include "core/symbols/debug_client.h"

#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

/* A busy ring is read again this soon, in case its process may not signal us. */
#define BUSY_RING_PAUSE (10 * MILLISECOND)
#define EXTRA_TICK_PAUSE (5 * MILLISECOND)
#define FIRST_JOIN_TIMEOUT (1500 * MILLISECOND)
#define FIRST_VIEWER_TIMEOUT (10 * SECOND)
/* These two and CHILD_TIMEOUT keep a host's wait at exit within two seconds. */
#define FINAL_DEBUG_INFO_TIMEOUT (600 * MILLISECOND)
#define FINAL_WRITE_TIMEOUT (300 * MILLISECOND)
/* The host never waits for an incident. Its viewers hear of the end after the file is there, unless
 * that takes long. A service's restart waits for the collector, so its last stay is short too. */
#define VIEWERS_INCIDENT_TIMEOUT SECOND
#define FINAL_INCIDENT_TIMEOUT (5 * SECOND)

enum { INCIDENT_POLL_MS = 5 };

struct collector {
    const struct collector_options *options;
    struct model model;
    struct session *session;
    struct debug_client debug_client;
    struct viewers viewers;
    struct api_requests requests;
    struct probe_connections connections;
    struct output output;
    struct crashes crashes;
    struct incident_queue incidents;
    struct socket_file socket;
    int64_t next_tick, last_tick, next_drain, own_cpu;
    bool has_had_process, has_cut_last_tick, has_new_settings;
    struct buffer end_reason;
    unsigned final_accepts; /* Bounded, since anybody can keep the join socket busy. */
};

static void on_process(void *context, struct process *process) {
    struct collector *collector = context;
    struct session *session = collector->session;
    if (!collector->has_had_process) {
        if (process->has_probes && process->cpu_sampler != SAMPLER_PERF)
            sink_note_sampler(session, SAMPLER_TIMER);
        ring_header_read_settings(process);
        catalog_add_builtins(&collector->model.catalog, &collector->model.names,
                             session_period_ns(session), session->settings.heap_rate);
        host_info_describe(process);
        session_publish_settings(session);
    }
    if (!collector->has_had_process && process->has_probes) {
        ring_records_drain(process, false);
        faults_start(session);
    }
    if (process->cpu_sampler == SAMPLER_PERF) {
        ring_records_drain(process, false);
        sampler_choice_review(process);
        ring_header_ack_start(process);
    }
    if (!collector->has_had_process)
        sink_publish_sampler(session);
    if (collector->has_new_settings)
        ring_header_write_settings(process);
    collector->has_had_process = true;
    collector->has_cut_last_tick = false;
    if (process->pidfd >= 0)
        event_loop_watch(process->pidfd, EPOLLIN, (struct wake){WAKE_PROCESS, process->pid});
    else
        lifecycle_end_if_dead(process);
}

static void on_end(void *context, const struct process *process) {
    crashes_note_end(&((struct collector *)context)->crashes, process);
}

/* Called before a process is taken to have ended: its join after an exec may still be queued. */
static void accept_probes(struct collector *collector) {
    if (collector->options->socket) {
        listeners_accept(JOINERS_FD, &collector->connections, &collector->viewers);
        probe_connections_read(&collector->connections);
    }
}

static void apply_changes(struct collector *collector) {
    struct requests *changes = &collector->viewers.changes;
    struct settings *settings = &collector->session->settings;
    if (changes->hz == REQUEST_UNCHANGED && changes->heap_rate == REQUEST_UNCHANGED &&
        changes->probes == REQUEST_UNCHANGED)
        return;
    if (changes->hz != REQUEST_UNCHANGED)
        settings->hz = (uint32_t)changes->hz;
    if (changes->probes != REQUEST_UNCHANGED)
        settings->probes = (uint32_t)changes->probes |
                           (changes->keeps_later_probes ? settings->probes & PROBES_LATER : 0);
    if (changes->heap_rate != REQUEST_UNCHANGED) {
        settings->heap_rate_adapts = changes->heap_rate == REQUEST_ADAPTING_RATE;
        settings->heap_rate =
            settings->heap_rate_adapts ? HEAP_RATE_DEFAULT : (uint32_t)changes->heap_rate;
    }
    *changes = REQUESTS_NONE;
    collector->has_new_settings = true;
    array_each (process, &collector->session->processes)
        ring_header_write_settings(*process);
    perf_events_follow_rate(collector->session->perf);
    session_publish_settings(collector->session);
}

static void handle_wake(struct collector *collector, struct wake wake) {
    if (wake.kind == WAKE_VIEWER_SOCKET) {
        listeners_accept(VIEWERS_FD, &collector->connections, &collector->viewers);
    } else if (wake.kind == WAKE_VIEWER) {
        viewers_read(&collector->viewers, wake.id);
        apply_changes(collector);
    } else if (wake.kind == WAKE_PROBES) {
        accept_probes(collector);
    } else if (wake.kind == WAKE_PROCESS) {
        accept_probes(collector);
        perf_records_drain(collector->session->perf, clock_now());
        struct process *process = process_find(collector->session, wake.id);
        if (process)
            lifecycle_end_if_dead(process);
    }
}

static void note_ends(struct collector *collector) {
    if (!collector->output.path && !collector->incidents.folder)
        return;
    crashes_note(&collector->crashes, collector->session);
    output_note_ends(&collector->output, &collector->crashes);
    incident_queue_note_ends(&collector->incidents, &collector->crashes);
}

static void cut_tick(struct collector *collector) {
    struct session *session = collector->session;
    int64_t own_cpu =
        clock_read(CLOCK_PROCESS_CPUTIME_ID) + debug_client_cpu_time(&collector->debug_client);
    probe_connections_read(&collector->connections);
    probe_connections_remember_lineages(&collector->connections);
    if (collector->options->attach)
        attach_find_children(session, false);
    host_info_refresh(collector->session, &collector->end_reason);
    note_ends(collector);
    struct slice *slice = tick_cut(session, MAX(own_cpu - collector->own_cpu, 0));
    note_ends(collector);
    collector->own_cpu = own_cpu;
    collector->last_tick = session->now;
    size_t living = tick_living_processes(session);
    collector->has_cut_last_tick = living == 0;
    array_each (process, &session->processes)
        ring_header_hold_exit(*process, collector->output.path && living == 1);
    sampler_choice_review_all(session);
    viewers_push(&collector->viewers, slice);
    output_tick(&collector->output, &collector->model, slice);
    api_requests_after_tick(&collector->requests);
    history_coarsen(&collector->model.history, &collector->model.catalog);
    incident_queue_tick(&collector->incidents, living == 0);
}

static int64_t next_tick_time(const struct collector *collector) {
    int64_t wanted =
        viewers_await_tick(&collector->viewers) ? 0 : api_requests_next_tick(&collector->requests);
    return MIN(collector->next_tick, MAX(wanted, collector->last_tick + EXTRA_TICK_PAUSE));
}

static bool may_skip_tick(const struct collector *collector) {
    int64_t interval = tick_interval_unwatched(collector->session);
    return interval > TICK_INTERVAL && !collector->viewers.all.count &&
           !collector->requests.all.count && !collector->output.is_recording &&
           collector->session->now - collector->last_tick < interval - TICK_INTERVAL / 2 &&
           !poller_needs_every_tick(collector->session);
}

static bool expects_children(const struct collector *collector) {
    bool expects = collector->connections.pending.count &&
                   peer_is_owner(&collector->connections.pending.items->peer);
    array_each (process, &collector->session->processes)
        expects |= spawns_are_expected(*process);
    return expects;
}

/* A tick may read an exit record before tick_drain has ended the process; it must wait for that. */
static void ack_exits(struct collector *collector, const char *complaint) {
    array_each (process, &collector->session->processes)
        if ((*process)->probes.is_exiting && ((*process)->has_ended || collector->model.end_reason))
            ring_header_ack_exit(*process, complaint);
}

static void write_output(struct collector *collector, bool is_final) {
    if (collector->output.path || collector->viewers.all.count || collector->requests.all.count)
        debug_client_finish(&collector->debug_client, clock_now() + FINAL_DEBUG_INFO_TIMEOUT);
    output_write(&collector->output, &collector->model, is_final);
}

static bool is_over(struct collector *collector) {
    int64_t age = collector->session->now - collector->session->origin;
    if (event_loop_must_finish() || (collector->options->attach && !collector->viewers.all.count))
        return true;
    if (!collector->has_had_process)
        return age > FIRST_JOIN_TIMEOUT;
    if (!tick_living_processes(collector->session))
        accept_probes(collector);
    if (tick_living_processes(collector->session)) {
        ack_exits(collector, "");
        return false;
    }
    /* Children that have come and gone may still be queued, each with its ring. */
    if (collector->options->socket && listeners_have_queue(JOINERS_FD) &&
        collector->final_accepts++ < SOMAXCONN)
        return false;
    bool has_just_ended = !collector->has_cut_last_tick;
    if (has_just_ended)
        cut_tick(collector);
    bool awaits_viewer = collector->options->awaits_viewer && !collector->viewers.has_had_any &&
                         age < FIRST_VIEWER_TIMEOUT;
    if (!expects_children(collector) && !awaits_viewer)
        return true;
    if (has_just_ended && collector->output.path)
        write_output(collector, false);
    ack_exits(collector, collector->output.failure.message);
    return false;
}

static void run_once(struct collector *collector) {
    struct session *session = collector->session;
    struct wake wakes[EVENT_LOOP_MAX_WAKES];
    bool is_ticking = collector->has_had_process && !collector->has_cut_last_tick;
    int64_t deadline = MIN(is_ticking ? next_tick_time(collector) : collector->next_tick,
                           MIN(session->poller->next_round, collector->next_drain));
    deadline = MIN(deadline, session->poller->next_look);
    int count = event_loop_wait(
        deadline, collector->debug_client.asked.count ? collector->debug_client.fd : -1, wakes);
    session->now = clock_now();
    for (int i = 0; i < count; i++)
        handle_wake(collector, wakes[i]);
    collector->next_drain = tick_drain(session) ? session->now + BUSY_RING_PAUSE : INT64_MAX;
    bool is_tick_due = session->now >= next_tick_time(collector) && !may_skip_tick(collector);
    if (session->now >= collector->next_tick)
        collector->next_tick +=
            ((session->now - collector->next_tick) / TICK_INTERVAL + 1) * TICK_INTERVAL;
    if (is_tick_due && tick_living_processes(session))
        cut_tick(collector);
    else if (session->now >= session->poller->next_round)
        poller_round(session);
    poller_look_at_turns(session);

    debug_client_work(&collector->debug_client,
                      collector->viewers.all.count || collector->output.is_recording ||
                          collector->incidents.waiting.count ||
                          api_requests_want_debug_info(&collector->requests));
    incident_queue_work(&collector->incidents, debug_client_is_idle(&collector->debug_client));
    /* Before the first process has joined there is nothing to say of the host. */
    if (collector->has_had_process)
        viewers_write(&collector->viewers, debug_client_is_idle(&collector->debug_client));
    api_requests_work(&collector->requests, debug_client_is_idle(&collector->debug_client));
}

static void wake_on_buffer(int fd) {
    event_loop_watch(fd, EPOLLIN, (struct wake){WAKE_OTHER});
}

static bool start(struct collector *collector) {
    const struct collector_options *options = collector->options;
    struct error error;
    model_init(&collector->model, options->history_bytes);
    collector->session = lifecycle_open_session(
        &collector->model,
        (struct session_listener){on_process, wake_on_buffer, collector, on_end});
    debug_client_init(&collector->debug_client, &collector->session->binaries);
    collector->model.host.has_probes = options->socket;
    collector->viewers = (struct viewers){.model = &collector->model, .changes = REQUESTS_NONE};
    collector->requests.session = collector->session;
    collector->connections = (struct probe_connections){collector->session, &collector->requests};
    collector->next_tick = collector->session->origin + TICK_INTERVAL;
    daemonize_check_kernel(&collector->model);
    bool has_conditions =
        incident_queue_start(&collector->incidents, &collector->model, options->when, &error);
    if (options->socket) {
        if (!has_conditions)
            model_notice(&collector->model, "PROFTOP_WHEN is ignored: %s.", error.message);
        socket_file_note(&collector->socket, options->socket);
        event_loop_watch(VIEWERS_FD, EPOLLIN, (struct wake){WAKE_VIEWER_SOCKET});
        event_loop_watch(JOINERS_FD, EPOLLIN, (struct wake){WAKE_PROBES});
        return true;
    }
    collector->session->settings =
        (struct settings){options->hz, options->probes & (PROBE_CPU | PROBE_OFFCPU | PROBE_FAULTS)};
    if (!has_conditions || !attach_process(collector->session, options->attach, &error)) {
        viewers_refuse(&collector->model, VIEWERS_FD, error.message);
        return false;
    }
    viewers_add(&collector->viewers, VIEWERS_FD);
    return true;
}

/* Returns at the deadline, or once nothing is left to save. */
static void save_incidents(struct collector *collector, int64_t deadline) {
    struct debug_client *client = &collector->debug_client;
    while (incident_queue_is_busy(&collector->incidents) && clock_now() < deadline) {
        debug_client_finish(client, clock_now() + INCIDENT_POLL_MS * MILLISECOND);
        incident_queue_work(&collector->incidents, debug_client_is_idle(client));
        poll(NULL, 0, INCIDENT_POLL_MS);
    }
}

static void finish(struct collector *collector) {
    /* Viewers that have connected still get the stream. A new host starts its own collector. */
    socket_file_remove(&collector->socket);
    if (collector->options->socket) {
        listeners_accept(VIEWERS_FD, &collector->connections, &collector->viewers);
        close(VIEWERS_FD);
        close(JOINERS_FD);
    }
    bool misses_children =
        collector->has_cut_last_tick && spawns_count_missing(collector->session, true);
    if (collector->has_had_process && (!collector->has_cut_last_tick || misses_children))
        cut_tick(collector);
    host_info_refresh(collector->session, &collector->end_reason);
    collector->model.end_reason = names_intern(
        &collector->model.names, collector->has_cut_last_tick ? buffer_text(&collector->end_reason)
                                                              : "the collector was told to stop");
    if (collector->has_had_process)
        write_output(collector, true);
    api_requests_finish(&collector->requests);
    ack_exits(collector, collector->output.failure.message);
    if (collector->has_had_process)
        incident_queue_close(&collector->incidents, event_loop_was_aborted());
    save_incidents(collector, clock_now() + VIEWERS_INCIDENT_TIMEOUT);
    if (!incident_queue_is_busy(&collector->incidents))
        debug_client_stop(&collector->debug_client);
    viewers_finish(&collector->viewers, clock_now() + FINAL_WRITE_TIMEOUT);
    save_incidents(collector, clock_now() + FINAL_INCIDENT_TIMEOUT);
    debug_client_stop(&collector->debug_client);
}

void collector_run(const struct collector_options *options) {
    struct collector *collector = memory_zeroed(1, sizeof *collector);
    collector->options = options;
    output_init(&collector->output, options->output);
    collector->incidents.folder =
        options->incidents ? file_absolute_path(options->incidents) : NULL;
    daemonize();
    event_loop_init();
    if (start(collector)) {
        while (!is_over(collector))
            run_once(collector);
        finish(collector);
    }
    probe_connections_free(&collector->connections);
    lifecycle_close_session(collector->session);
    incident_queue_free(&collector->incidents);
    model_free(&collector->model);
    array_free(&collector->end_reason);
    free(collector->output.path);
    free(collector);
}
