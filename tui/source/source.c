#include "tui/source/source.h"

#include "core/analysis/threads.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/formats/load.h"
#include "tui/source/attach.h"
#include "tui/source/executable.h"
#include "tui/source/launch.h"
#include "tui/source/sockets.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    UPDATE_MS = 250,
    TERMINATE_MS = 2000,
    JOINING_TICKS = 3, /* A process that has just started is in one of the next few. */
};

struct source_private {
    struct link *link;
    struct link *next; /* A new connection, until its past has come. */
    char *socket;      /* Where to reconnect; NULL for never. */
    int64_t retry_at;
    struct child child;
    int pid_fd; /* Readable once the source's `pid` has ended. */
};

static void note_tick(void *context, struct slice *slice) {
    struct source *source = context;
    source->ticked_at = clock_now();
    link_note_tick(source->private->link, slice);
    if (source->on_tick)
        source->on_tick(source->context, slice);
}

static void adopt(struct source *source, struct link *link) {
    link_free(source->private->link);
    source->private->link = link;
    source->model = &link->model;
    source->ticked_at = clock_now();
    link->reader.on_tick = note_tick;
    link->reader.context = source;
}

void source_judge_run(struct source *source) {
    struct model *model = source->model;
    bool was_killed = source->command_status > 128 && source->command_status < 128 + NSIG;
    /* A command may have joined the collector of another, whose history is not its own. */
    if (source->has_command && !source->command_is_running && model->runs == RUNS_UNSAID &&
        model->host.pid == source->command_pid)
        model->runs = was_killed ? RUNS_CUT_SHORT : 1;
}

/* Brings the public fields up to date. */
static void publish(struct source *source) {
    const struct link *link = source->private->link;
    const struct child *child = &source->private->child;
    source->command_pid = child->pid;
    source->command_is_running = child->is_running;
    source->command_status = child->status;
    if (link->reader.is_live)
        source->refills = link->reader.restarts;
    if (source->state == SOURCE_FILE)
        return;
    source->state = link->fd >= 0 ? SOURCE_LIVE : SOURCE_ENDED;
    if (!link->reader.is_complete) {
        source->ending = link->problem;
        return;
    }
    error_set(&source->ending, "%s",
              link->model.end_reason ? model_text(&link->model, link->model.end_reason) : "ended");
    source_judge_run(source);
}

static bool connect_by(struct source *source, int fd, const char *what, struct error *error) {
    if (fd < 0)
        return false;
    adopt(source, link_new(fd));
    return link_await_past(source->private->link, error) ||
           fail(error, "cannot watch %s: %s", what, error->message);
}

static bool apply_settings(struct source *source, const struct source_settings *settings,
                           struct error *error) {
    publish(source);
    return !settings_change_sampling(settings) || source_adjust(source, settings, error);
}

static bool open_path(struct source *source, const struct source_request *request,
                      struct error *error) {
    const char *path = request->path;
    struct stat status = {0};
    if (strcmp(path, "-") != 0 && stat(path, &status) != 0)
        return sockets_explain(path, errno, error);
    if (!S_ISSOCK(status.st_mode)) {
        source->state = SOURCE_FILE;
        return load_file(source->model, path, error);
    }
    int fd = sockets_connect(path);
    if (fd < 0)
        return sockets_explain(path, errno, error);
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

/* A collector that the process shares with its family must not speak for all of them. One in
 * another PID namespace never shows this id, and is left whole. */
static void narrow_to_process(struct source *source, pid_t pid) {
    const struct link *link = source->private->link;
    unsigned last_tick = link->ticks + JOINING_TICKS;
    if (pid == source->model->host.pid)
        return;
    while (!find_last_thread(source->model, pid, &(struct task){0}, &(int64_t){0})) {
        if (link->ticks >= last_tick || source->state != SOURCE_LIVE || source_is_silent(source))
            return;
        source_wait(source, NULL, 0, INT64_MAX);
    }
    source->pid = pid;
    source->private->pid_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    source->has_pid_ended = source->private->pid_fd < 0 && errno == ESRCH;
}

static void stop_watching_pid(struct source_private *private) {
    if (private->pid_fd >= 0)
        close(private->pid_fd);
    private->pid_fd = -1;
}

static bool open_process(struct source *source, const struct source_request *request,
                         struct error *error) {
    if (kill(request->pid, 0) != 0 && errno == ESRCH)
        return fail(error, "there is no process %d; run proftop alone to pick one", request->pid);
    struct error what;
    error_set(&what, "process %d", request->pid);
    int fd = attach_find_collector(request->pid);
    if (fd < 0)
        return attach(source, request->pid, what.message, &request->settings, error);
    if (!connect_by(source, fd, what.message, error) ||
        !apply_settings(source, &request->settings, error))
        return false;
    narrow_to_process(source, request->pid);
    return true;
}

/* Yama lets in the named process's descendants too, and the collector is one. */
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
    case EXECUTABLE_SEALED:
        return launch_attached(source, request, error);
    default:
        return connect_by(
            source, launch_preloaded(&source->private->child, request, &source->output, error),
            name, error);
    }
}

bool source_open(struct source *source, const struct source_request *request, struct error *error) {
    *source = (struct source){.private = memory_zeroed(1, sizeof *source->private)};
    source->private->child = CHILD_NONE;
    source->private->pid_fd = -1;
    adopt(source, link_new(-1));
    bool is_open = request->kind == SOURCE_PATH      ? open_path(source, request, error)
                   : request->kind == SOURCE_PROCESS ? open_process(source, request, error)
                                                     : open_command(source, request, error);
    publish(source);
    return is_open;
}

void source_close(struct source *source) {
    struct source_private *private = source->private;
    if (!private)
        return;
    link_free(private->link);
    link_free(private->next);
    child_close(&private->child);
    stop_watching_pid(private);
    free(private->socket);
    free(private);
    array_free(&source->output);
    *source = (struct source){0};
}

size_t source_poll_fds(const struct source *source, struct pollfd fds[SOURCE_MAX_FDS]) {
    const struct source_private *private = source->private;
    const int all[SOURCE_MAX_FDS] = {private->link->fd, private->next ? private->next->fd : -1,
                                     private->child.terminal, private->child.exit_fd,
                                     private->pid_fd};
    size_t count = 0;
    for (size_t i = 0; i < SOURCE_MAX_FDS; i++)
        if (all[i] >= 0)
            fds[count++] = (struct pollfd){all[i], POLLIN};
    return count;
}

/* A collector may still answer for a moment after it has said that its host ended. */
static bool is_echo(const struct link *old, const struct link *next) {
    return old->reader.is_complete && old->model.host.pid == next->model.host.pid &&
           old->model.host.started == next->model.host.started;
}

static void reconnect(struct source *source) {
    struct source_private *private = source->private;
    if (!private->next && clock_now() >= private->retry_at) {
        private->retry_at = clock_now() + UPDATE_MS * MILLISECOND;
        int fd = sockets_connect(private->socket);
        private->next = fd >= 0 ? link_new(fd) : NULL;
    }
    struct link *next = private->next;
    if (!next)
        return;
    link_receive(next);
    if (!next->reader.is_live && next->fd >= 0 && !link_is_stuck(next))
        return;
    private->next = NULL;
    if (!next->reader.is_live || next->fd < 0 || is_echo(private->link, next)) {
        link_free(next);
        return;
    }
    adopt(source, next);
    source->generation++;
    source->changes++;
}

void source_update(struct source *source) {
    struct source_private *private = source->private;
    /* Whoever calls sees the end of one host before the start of the next. */
    if (source->state == SOURCE_ENDED && private->socket)
        reconnect(source);
    else
        source->changes += link_receive(private->link);
    source->changes += child_update(&private->child, &source->output);
    if (private->pid_fd >= 0 && poll(&(struct pollfd){private->pid_fd, POLLIN}, 1, 0) == 1) {
        source->has_pid_ended = true;
        stop_watching_pid(private);
    }
    publish(source);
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

struct ticket source_ask_sync(struct source *source) {
    return link_ask_sync(source->private->link);
}

bool source_is_synced(const struct source *source, struct ticket ticket) {
    return source->state != SOURCE_LIVE || link_is_synced(source->private->link, ticket);
}

bool source_is_silent(const struct source *source) {
    return source->state == SOURCE_LIVE && link_is_stuck(source->private->link);
}

bool source_adjust(struct source *source, const struct source_settings *settings,
                   struct error *error) {
    if (!settings_check(settings, error))
        return false;
    struct buffer line = {0};
    settings_write_message(settings, &line);
    bool is_sent = link_send(source->private->link, line.items);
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
