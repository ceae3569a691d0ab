#include "core/server/collector.h"

#include "core/collect/attach.h"
#include "core/collect/events.h"
#include "core/collect/looks.h"
#include "core/collect/ring_header.h"
#include "core/collect/sampler_choice.h"
#include "core/collect/spawns.h"
#include "core/collect/tick.h"
#include "core/server/daemonize.h"
#include "core/server/event_loop.h"
#include "core/server/host_info.h"
#include "core/server/listeners.h"
#include "core/server/output.h"
#include "core/symbols/debug_client.h"

#include <sys/epoll.h>
#include <unistd.h>

/* A ring this busy is read again soon, in case its process may not signal us. */
enum { BUSY_RING_BYTES = 256 * 1024 };

#define BUSY_RING_PAUSE (10 * MILLISECOND)
#define EXTRA_TICK_PAUSE (5 * MILLISECOND)
#define FIRST_JOIN_TIMEOUT (1500 * MILLISECOND)
#define FIRST_VIEWER_TIMEOUT (10 * SECOND)
/* With up to a second's wait for children, these keep the end within two seconds. */
#define FINAL_DEBUG_INFO_TIMEOUT (600 * MILLISECOND)
#define FINAL_WRITE_TIMEOUT (300 * MILLISECOND)

struct collector {
    const struct collector_options *options;
    struct model model;
    struct sampler sampler;
    struct debug_client debug_client;
    struct perf_events perf;
    struct viewers viewers;
    struct api_requests requests;
    struct probe_connections connections;
    struct output output;
    struct socket_file socket;
    int64_t next_tick, last_tick, next_drain, own_cpu;
    bool has_had_process, has_cut_last_tick, was_tuned;
    struct buffer end_reason;
};

static void on_process(void *context, struct process *process) {
    struct collector *collector = context;
    if (!collector->has_had_process) {
        collector->sampler.uses_timer = process->has_probes && process->cpu_sampler != SAMPLER_PERF;
        const struct tuning *tuning = &collector->sampler.tuning;
        ring_header_take_tuning(process);
        catalog_add_builtins(&collector->model.catalog, &collector->model.names,
                             sampler_period_ns(&collector->sampler), tuning->heap_rate);
        host_info_describe(process);
        sampler_publish_tuning(&collector->sampler);
    }
    if (process->cpu_sampler == SAMPLER_PERF) {
        events_drain(process, false);
        sampler_choice_review(&collector->perf, process);
        ring_header_say_sampled(process);
    }
    if (!collector->has_had_process)
        sampler_publish_choice(&collector->sampler);
    if (collector->was_tuned)
        ring_header_tune(process);
    collector->has_had_process = true;
    collector->has_cut_last_tick = false;
    if (process->pidfd >= 0)
        event_loop_watch(process->pidfd, EPOLLIN, (struct wake){WAKE_PROCESS, process->pid});
    else if (!process_is_alive(process))
        process_end(process);
}

/* Whoever has connected comes first: a process may have joined, made an exec, and ended. */
static void accept_probes(struct collector *collector) {
    if (collector->options->socket) {
        listeners_accept(JOINERS_FD, &collector->connections, &collector->viewers);
        probe_connections_read(&collector->connections);
    }
}

static void apply_changes(struct collector *collector) {
    struct requests *changes = &collector->viewers.changes;
    struct tuning *tuning = &collector->sampler.tuning;
    if (changes->hz == REQUEST_UNCHANGED && changes->heap_rate == REQUEST_UNCHANGED &&
        changes->probes == REQUEST_UNCHANGED)
        return;
    if (changes->hz != REQUEST_UNCHANGED)
        tuning->hz = (uint32_t)changes->hz;
    if (changes->probes != REQUEST_UNCHANGED)
        tuning->probes = (uint32_t)changes->probes;
    if (changes->heap_rate != REQUEST_UNCHANGED) {
        tuning->heap_rate_adapts = changes->heap_rate == REQUEST_ADAPTING_RATE;
        tuning->heap_rate =
            tuning->heap_rate_adapts ? HEAP_RATE_DEFAULT : (uint32_t)changes->heap_rate;
    }
    *changes = REQUESTS_NONE;
    collector->was_tuned = true;
    array_each (process, &collector->sampler.processes)
        ring_header_tune(*process);
    perf_events_tune(&collector->perf);
    sampler_publish_tuning(&collector->sampler);
}

static void handle_wake(struct collector *collector, struct wake wake) {
    if (wake.kind == WAKE_VIEWER_SOCKET) {
        listeners_accept(VIEWERS_FD, &collector->connections, &collector->viewers);
    } else if (wake.kind == WAKE_VIEWER) {
        viewers_read(&collector->viewers, wake.id);
        apply_changes(collector);
    } else if (wake.kind == WAKE_JOIN_SOCKET || wake.kind == WAKE_PROBE) {
        accept_probes(collector);
    } else if (wake.kind == WAKE_PROCESS) {
        accept_probes(collector);
        perf_events_drain(&collector->perf, clock_now());
        struct process *process = process_find(&collector->sampler, wake.id);
        if (process && !process_is_alive(process))
            process_end(process);
    }
}

static void cut_tick(struct collector *collector) {
    struct sampler *sampler = &collector->sampler;
    int64_t own_cpu =
        clock_read(CLOCK_PROCESS_CPUTIME_ID) + debug_client_cpu_time(&collector->debug_client);
    probe_connections_read(&collector->connections);
    probe_connections_remember_families(&collector->connections);
    if (collector->options->attach)
        attach_find_children(sampler, &collector->perf);
    host_info_refresh(&collector->sampler, &collector->end_reason);
    output_note_ends(&collector->output, sampler);
    struct slice *slice = tick_cut(sampler, MAX(own_cpu - collector->own_cpu, 0));
    output_note_ends(&collector->output, sampler);
    collector->own_cpu = own_cpu;
    collector->last_tick = sampler->now;
    size_t living = tick_living_processes(sampler);
    collector->has_cut_last_tick = living == 0;
    array_each (process, &sampler->processes)
        if ((*process)->ring.header)
            (*process)->ring.header->wants_farewell = collector->output.path && living == 1;
    sampler_choice_review_all(&collector->perf);
    viewers_push(&collector->viewers, slice);
    output_tick(&collector->output, &collector->model, slice);
    api_requests_after_tick(&collector->requests);
    history_coarsen(&collector->model.history, &collector->model.catalog);
}

static int64_t next_tick_time(const struct collector *collector) {
    int64_t wanted =
        viewers_await_tick(&collector->viewers) ? 0 : api_requests_next_tick(&collector->requests);
    return MIN(collector->next_tick, MAX(wanted, collector->last_tick + EXTRA_TICK_PAUSE));
}

static bool expects_children(const struct collector *collector) {
    bool expects = collector->connections.pending.count &&
                   peer_is_owner(&collector->connections.pending.items->peer);
    array_each (process, &collector->sampler.processes)
        expects |= ring_header_expects_children(*process);
    return expects;
}

/* An exit that waits for us, or a stop, is the end of the process as far as we are concerned. */
static void drain_rings(struct collector *collector) {
    struct sampler *sampler = &collector->sampler;
    collector->next_drain = INT64_MAX;
    perf_events_drain(&collector->perf, sampler->now);
    array_each (item, &sampler->processes) {
        struct process *process = *item;
        int64_t before = process->counts.ring_bytes;
        events_drain(process, false);
        if (process->wants_other_sampler)
            sampler_choice_review(&collector->perf, process);
        if (process->counts.ring_bytes - before > BUSY_RING_BYTES)
            collector->next_drain = sampler->now + BUSY_RING_PAUSE;
        if (process->says_farewell && !process->has_ended &&
            (process->was_stopped || process->ring.header->farewell == FAREWELL_ASKED)) {
            looks_catch_up(process);
            process_end(process);
        }
    }
}

/* A tick may have read a process's last word; it goes on only once drain_rings has ended it. */
static void say_farewells(struct collector *collector, const char *complaint) {
    array_each (process, &collector->sampler.processes)
        if ((*process)->says_farewell && ((*process)->has_ended || collector->model.end_reason))
            ring_header_say_farewell(*process, complaint);
}

static void write_output(struct collector *collector, bool is_final) {
    if (collector->output.path || collector->viewers.all.count || collector->requests.all.count)
        debug_client_finish(&collector->debug_client, clock_now() + FINAL_DEBUG_INFO_TIMEOUT);
    output_write(&collector->output, &collector->model, is_final);
}

static bool is_over(struct collector *collector) {
    int64_t age = collector->sampler.now - collector->sampler.origin;
    if (event_loop_must_finish() || (collector->options->attach && !collector->viewers.all.count))
        return true;
    if (!collector->has_had_process)
        return age > FIRST_JOIN_TIMEOUT;
    if (!tick_living_processes(&collector->sampler))
        accept_probes(collector);
    if (tick_living_processes(&collector->sampler)) {
        say_farewells(collector, "");
        return false;
    }
    bool has_just_ended = !collector->has_cut_last_tick;
    if (has_just_ended)
        cut_tick(collector);
    bool awaits_viewer = collector->options->awaits_viewer && !collector->viewers.has_had_any &&
                         age < FIRST_VIEWER_TIMEOUT;
    if (!expects_children(collector) && !awaits_viewer)
        return true;
    if (has_just_ended && collector->output.path)
        write_output(collector, false);
    say_farewells(collector, collector->output.failure.message);
    return false;
}

static void run_once(struct collector *collector) {
    struct sampler *sampler = &collector->sampler;
    struct wake wakes[EVENT_LOOP_MAX_WAKES];
    bool is_ticking = collector->has_had_process && !collector->has_cut_last_tick;
    int64_t deadline = MIN(is_ticking ? next_tick_time(collector) : collector->next_tick,
                           MIN(sampler->next_round, collector->next_drain));
    int count = event_loop_wait(
        deadline, collector->debug_client.asked.count ? collector->debug_client.fd : -1, wakes);
    sampler->now = clock_now();
    for (int i = 0; i < count; i++)
        handle_wake(collector, wakes[i]);
    drain_rings(collector);
    bool is_tick_due = sampler->now >= next_tick_time(collector);
    if (sampler->now >= collector->next_tick)
        collector->next_tick +=
            ((sampler->now - collector->next_tick) / TICK_INTERVAL + 1) * TICK_INTERVAL;
    if (is_tick_due && tick_living_processes(sampler))
        cut_tick(collector);
    else if (sampler->now >= sampler->next_round)
        looks_round(sampler);

    debug_client_work(&collector->debug_client,
                      collector->viewers.all.count || collector->output.is_recording ||
                          api_requests_want_debug_info(&collector->requests));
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
    sampler_init(&collector->sampler, &collector->model);
    debug_client_init(&collector->debug_client, &collector->sampler.binaries);
    collector->model.host.has_probes = options->socket;
    collector->viewers = (struct viewers){.model = &collector->model, .changes = REQUESTS_NONE};
    collector->requests.sampler = &collector->sampler;
    collector->connections =
        (struct probe_connections){&collector->sampler, &collector->requests, &collector->perf,
                                   .on_join = on_process, .context = collector};
    collector->perf = (struct perf_events){&collector->sampler, .on_new_process = on_process,
                                           .on_new_buffer = wake_on_buffer, .context = collector};
    collector->next_tick = collector->sampler.origin + TICK_INTERVAL;
    if (access("/proc/self/schedstat", R_OK) != 0)
        model_notice(&collector->model, "This kernel has no /proc/PID/schedstat, so time spent "
                                        "waiting for a CPU is not told apart from other waits.");
    daemonize_check_seccomp(&collector->model);
    if (options->socket) {
        socket_file_note(&collector->socket, options->socket);
        event_loop_watch(VIEWERS_FD, EPOLLIN, (struct wake){WAKE_VIEWER_SOCKET});
        event_loop_watch(JOINERS_FD, EPOLLIN, (struct wake){WAKE_JOIN_SOCKET});
        return true;
    }
    collector->sampler.tuning =
        (struct tuning){options->hz, options->probes & (PROBE_CPU | PROBE_OFFCPU)};
    if (!attach_process(&collector->sampler, &collector->perf, options->attach, &error)) {
        viewers_refuse(&collector->model, VIEWERS_FD, error.message);
        return false;
    }
    viewers_add(&collector->viewers, VIEWERS_FD);
    return true;
}

static void finish(struct collector *collector) {
    /* A viewer that has connected gets the stream; from now on a new host starts its own collector.
     */
    socket_file_remove(&collector->socket);
    if (collector->options->socket) {
        listeners_accept(VIEWERS_FD, &collector->connections, &collector->viewers);
        close(VIEWERS_FD);
        close(JOINERS_FD);
    }
    bool misses_children =
        collector->has_cut_last_tick && spawns_count_missing(&collector->sampler, true);
    if (collector->has_had_process && (!collector->has_cut_last_tick || misses_children))
        cut_tick(collector);
    host_info_refresh(&collector->sampler, &collector->end_reason);
    collector->model.end_reason = names_intern(
        &collector->model.names, collector->has_cut_last_tick ? buffer_text(&collector->end_reason)
                                                              : "the collector was told to stop");
    if (collector->has_had_process)
        write_output(collector, true);
    api_requests_finish(&collector->requests);
    say_farewells(collector, collector->output.failure.message);
    debug_client_stop(&collector->debug_client);
    viewers_finish(&collector->viewers, clock_now() + FINAL_WRITE_TIMEOUT);
}

void collector_run(const struct collector_options *options) {
    struct collector *collector = memory_zeroed(1, sizeof *collector);
    collector->options = options;
    output_init(&collector->output, options->output);
    daemonize();
    event_loop_init();
    if (start(collector)) {
        while (!is_over(collector))
            run_once(collector);
        finish(collector);
    }
    probe_connections_free(&collector->connections);
    perf_events_close(&collector->perf);
    sampler_free(&collector->sampler);
    model_free(&collector->model);
    array_free(&collector->end_reason);
    free(collector->output.path);
    free(collector);
}
