#include "tui/source/source.h"

#include "core/analysis/threads.h"
#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/numbers.h"
#include "core/formats/load.h"
#include "tui/source/attach.h"
#include "tui/source/executable.h"
#include "tui/source/launch.h"
#include "tui/source/processes.h"
#include "tui/source/sockets.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    UPDATE_MS = 250,
    TERMINATE_MS = 2000,
    JOINING_TICKS = 3, /* A new process shows up within this many ticks. */
};

struct source_private {
    struct connection *connection;
    struct connection *next; /* A reconnection, until its history has arrived. */
    char *socket;            /* Where to reconnect; NULL for never. */
    int64_t retry_at;
    struct child child;
    int pid_fd; /* Readable once the source's `pid` has ended. */
};

static void note_tick(void *context, struct slice *slice) {
    struct source *source = context;
    source->ticked_at = clock_now();
    connection_note_tick(source->private->connection, slice);
    if (source->on_tick)
        source->on_tick(source->context, slice);
}

static void adopt(struct source *source, struct connection *connection) {
    connection_free(source->private->connection);
    source->private->connection = connection;
    source->model = &connection->model;
    source->ticked_at = clock_now();
    connection->reader.on_tick = note_tick;
    connection->reader.context = source;
}

void source_note_whole_run(struct source *source) {
    struct model *model = source->model;
    bool was_killed = source->command_status > 128 && source->command_status < 128 + NSIG;
    /* A command that joined another program's collector is not that history's run. */
    if (source->has_command && !source->command_is_running && model->runs == RUNS_UNSAID &&
        model->host.pid == source->command_pid)
        model->runs = was_killed ? RUNS_CUT_SHORT : 1;
}

static void update_public_fields(struct source *source) {
    const struct connection *connection = source->private->connection;
    const struct child *child = &source->private->child;
    source->command_pid = child->pid;
    source->command_is_running = child->is_running;
    source->command_status = child->status;
    if (connection->reader.is_live)
        source->history_reloads = connection->reader.restarts;
    if (source->state == SOURCE_FILE)
        return;
    source->state = connection->fd >= 0 ? SOURCE_LIVE : SOURCE_ENDED;
    if (!connection->reader.is_complete) {
        source->ending = connection->problem;
        return;
    }
    error_set(&source->ending, "%s",
              connection->model.end_reason
                  ? model_text(&connection->model, connection->model.end_reason)
                  : "ended");
    source_note_whole_run(source);
}

static bool connect_by(struct source *source, int fd, const char *what, struct error *error) {
    if (fd < 0)
        return false;
    adopt(source, connection_new(fd));
    return connection_await_history(source->private->connection, error) ||
           fail(error, "cannot watch %s: %s", what, error->message);
}

static bool apply_settings(struct source *source, const struct source_settings *settings,
                           struct error *error) {
    update_public_fields(source);
    return !settings_change_sampling(settings) || source_adjust(source, settings, error);
}

static bool open_path(struct source *source, const struct source_request *request,
                      struct error *error) {
    const char *path = request->path;
    struct stat status = {0};
    if (strcmp(path, "-") != 0 && stat(path, &status) != 0)
        return sockets_report_error(path, errno, error);
    if (!S_ISSOCK(status.st_mode)) {
        source->state = SOURCE_FILE;
        return load_file(source->model, path, error);
    }
    int fd = sockets_connect(path);
    if (fd < 0)
        return sockets_report_error(path, errno, error);
    source->private->socket = request->reconnects ? memory_copy_text(path) : NULL;
    return connect_by(source, fd, path, error) && apply_settings(source, &request->settings, error);
}

static bool attach(struct source *source, pid_t pid, const char *what,
                   const struct source_settings *settings, struct error *error) {
    source->is_attached = true;
    return connect_by(source, attach_start_collector(pid, settings, error), what, error);
}

/* Gives one of the threads that the process last had, and when. A `pid` of 0 is any process. */
static bool find_last_thread(const struct model *model, int32_t pid, struct task *task,
                             int64_t *time) {
    thread_rows rows = {0};
    for (size_t i = model->history.slices.count; i-- && rows.count == 0;) {
        *time = model->history.slices.items[i]->to;
        threads_alive_at(model, *time, &(struct sample_filter){.pid = pid}, &rows);
    }
    bool is_found = rows.count;
    if (is_found)
        *task = rows.items->task;
    array_free(&rows);
    return is_found;
}

int64_t source_last_time_alive(const struct source *source) {
    int64_t time = 0;
    find_last_thread(source->model, source->pid, &(struct task){0}, &time);
    return time;
}

void source_keep_last_state(const struct source *source, struct dataset *dataset) {
    if (!source->has_pid_ended || !measure_is_state(dataset_measure(dataset)))
        return;
    int64_t alive = source_last_time_alive(source);
    dataset->range.to = MIN(dataset->range.to, alive);
}

name_id source_program_name(const struct source *source) {
    struct task task = {.process = source->model->host.name};
    if (source->pid)
        find_last_thread(source->model, source->pid, &task, &(int64_t){0});
    return task.process;
}

/* The collector may watch the process's relatives too, so keep only its samples. A collector in
 * another PID namespace never shows this pid; then nothing is filtered. */
static void narrow_to_process(struct source *source, pid_t pid) {
    const struct connection *connection = source->private->connection;
    unsigned last_tick = connection->ticks + JOINING_TICKS;
    if (pid == source->model->host.pid)
        return;
    while (!find_last_thread(source->model, pid, &(struct task){0}, &(int64_t){0})) {
        if (connection->ticks >= last_tick || source->state != SOURCE_LIVE ||
            source_is_silent(source))
            return;
        source_wait(source, NULL, 0, INT64_MAX);
    }
    source->pid = pid;
    source->private->pid_fd = processes_open_pidfd(pid);
    source->has_pid_ended = processes_has_ended(pid, source->private->pid_fd);
}

static bool open_process(struct source *source, const struct source_request *request,
                         struct error *error) {
    if (processes_has_ended(request->pid, -1))
        return fail(error, "there is no process %d; run proftop alone to pick one", request->pid);
    struct error what;
    error_set(&what, "process %d", request->pid);
    int fd = attach_find_collector(request->pid);
    if (fd < 0)
        return attach(source, request->pid, what.message, &request->settings, error);
    /* A variable may be meant for other programs, but a flag is meant for this one. */
    if (request->settings.incidents && request->settings.incidents != getenv("PROFTOP_INCIDENTS")) {
        close(fd);
        return fail(error,
                    "%s has a collector already, which keeps incidents only if the program starts "
                    "with PROFTOP_INCIDENTS; leave out --incidents",
                    what.message);
    }
    if (!connect_by(source, fd, what.message, error) ||
        !apply_settings(source, &request->settings, error))
        return false;
    narrow_to_process(source, request->pid);
    return true;
}

/* Runs in the child. Yama lets the named process and its descendants trace it; the collector is
 * one. */
static void admit_collector(const void *unused) {
    prctl(PR_SET_PTRACER, getppid());
}

static bool launch_attached(struct source *source, const struct source_request *request,
                            struct error *error) {
    struct child *child = &source->private->child;
    const char *name = request->command[0];
    if (!child_fork(child, request->command, request->captures_output, admit_collector, NULL,
                    error))
        return false;
    if (attach(source, child->pid, name, &request->settings, error))
        return child_release(child, name, error);
    child_cancel(child);
    return false;
}

static bool open_command(struct source *source, const struct source_request *request,
                         struct error *error) {
    const char *name = request->command[0];
    source->has_command = true;
    switch (executable_classify(name)) {
    case EXECUTABLE_PRIVILEGED:
        return fail(error,
                    "%s is setuid, setgid or has capabilities, so it cannot be preloaded; start it "
                    "yourself and run proftop -p PID as root",
                    name);
    case EXECUTABLE_ATTACH_ONLY:
        return launch_attached(source, request, error);
    default:
        return connect_by(source,
                          launch_preloaded(&source->private->child, request->command,
                                           request->captures_output, &request->settings,
                                           &source->output, error),
                          name, error);
    }
}

bool source_open(struct source *source, const struct source_request *request, struct error *error) {
    *source = (struct source){.private = memory_zeroed(1, sizeof *source->private)};
    source->private->child = CHILD_NONE;
    source->private->pid_fd = -1;
    adopt(source, connection_new(-1));
    bool is_open = request->kind == SOURCE_PATH      ? open_path(source, request, error)
                   : request->kind == SOURCE_PROCESS ? open_process(source, request, error)
                                                     : open_command(source, request, error);
    update_public_fields(source);
    return is_open;
}

void source_close(struct source *source) {
    struct source_private *private = source->private;
    if (!private)
        return;
    connection_free(private->connection);
    connection_free(private->next);
    child_close(&private->child);
    file_close(&private->pid_fd);
    free(private->socket);
    free(private);
    array_free(&source->output);
    *source = (struct source){0};
}

size_t source_poll_fds(const struct source *source, struct pollfd fds[SOURCE_MAX_FDS]) {
    const struct source_private *private = source->private;
    const int all[SOURCE_MAX_FDS] = {
        private->connection->fd, private->next ? private->next->fd : -1, private->child.terminal,
        private->child.exit_fd, private->pid_fd};
    size_t count = 0;
    for (size_t i = 0; i < SOURCE_MAX_FDS; i++)
        if (all[i] >= 0)
            fds[count++] = (struct pollfd){all[i], POLLIN};
    return count;
}

/* A collector may still answer for a moment after it has said that its host ended. */
static bool is_same_host(const struct connection *old, const struct connection *next) {
    return old->reader.is_complete && old->model.host.pid == next->model.host.pid &&
           old->model.host.started == next->model.host.started;
}

static void reconnect(struct source *source) {
    struct source_private *private = source->private;
    if (!private->next && clock_now() >= private->retry_at) {
        private->retry_at = clock_now() + UPDATE_MS * MILLISECOND;
        int fd = sockets_connect(private->socket);
        private->next = fd >= 0 ? connection_new(fd) : NULL;
    }
    struct connection *next = private->next;
    if (!next)
        return;
    connection_receive(next);
    if (!next->reader.is_live && next->fd >= 0 && !connection_is_silent(next))
        return;
    private->next = NULL;
    if (!next->reader.is_live || next->fd < 0 || is_same_host(private->connection, next)) {
        connection_free(next);
        return;
    }
    adopt(source, next);
    source->generation++;
    source->changes++;
}

void source_update(struct source *source) {
    struct source_private *private = source->private;
    /* Reconnect only in a later call, so that the caller sees SOURCE_ENDED in between. */
    if (source->state == SOURCE_ENDED && private->socket)
        reconnect(source);
    else
        source->changes += connection_receive(private->connection);
    source->changes += child_update(&private->child, &source->output);
    if (source->pid && !source->has_pid_ended &&
        processes_has_ended(source->pid, private->pid_fd)) {
        source->has_pid_ended = true;
        file_close(&private->pid_fd);
    }
    update_public_fields(source);
}

void source_wait(struct source *source, const int *others, size_t count, int64_t deadline) {
    struct pollfd fds[2 * SOURCE_MAX_FDS];
    for (size_t i = 0; i < count; i++)
        fds[i] = (struct pollfd){others[i], POLLIN};
    count += source_poll_fds(source, fds + count);
    int timeout = clock_timeout_ms(deadline);
    poll(fds, count, MIN(timeout, UPDATE_MS));
    source_update(source);
}

struct sync_ticket source_ask_sync(struct source *source) {
    return connection_ask_sync(source->private->connection);
}

bool source_is_synced(const struct source *source, struct sync_ticket ticket) {
    return source->state != SOURCE_LIVE ||
           connection_is_synced(source->private->connection, ticket);
}

bool source_is_silent(const struct source *source) {
    return source->state == SOURCE_LIVE && connection_is_silent(source->private->connection);
}

void source_freeze(struct source *source) {
    struct sync_ticket ticket = source_ask_sync(source);
    int64_t deadline = clock_now() + CONNECTION_TIMEOUT_SECONDS * SECOND;
    while (!source_is_synced(source, ticket) && clock_now() < deadline)
        source_wait(source, NULL, 0, deadline);
    file_close(&source->private->connection->fd);
    source->state = SOURCE_FILE;
}

bool source_adjust(struct source *source, const struct source_settings *settings,
                   struct error *error) {
    if (!settings_check(settings, error))
        return false;
    struct buffer line = {0};
    settings_write_message(settings, &line);
    bool is_sent = connection_send(source->private->connection, line.items);
    array_free(&line);
    return is_sent || fail(error, "only a running program's sampling can be changed");
}

void source_signal_command(struct source *source, int signal) {
    if (source->command_is_running)
        kill(source->command_pid, signal);
}

void source_end_command(struct source *source) {
    static const int signals[] = {SIGTERM, SIGKILL};
    pid_t group = source->command_pid;
    for (size_t i = 0; i < COUNT_OF(signals) && source->command_is_running; i++) {
        kill(-group, signals[i]);
        kill(-group, SIGCONT);
        int64_t deadline = clock_now() + TERMINATE_MS * MILLISECOND;
        while (source->command_is_running && clock_now() < deadline)
            source_wait(source, NULL, 0, deadline);
    }
}
