#include "core/server/incident_queue.h"

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/server/host_info.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define CRASH "crash"
/* Names come from the symbol tables anyway. Lines are worth this wait, and a longer one while
 * the host runs and the incident is younger than DEBUG_INFO_AGE_MS. */
#define DEBUG_INFO_TIMEOUT (4 * SECOND)
#define SLOW_WRITER_TIME (30 * SECOND)

enum { MOST_WAITING = 32, DEBUG_INFO_AGE_MS = 20 * 1000 };

bool incident_queue_start(struct incident_queue *queue, struct model *model, const char *conditions,
                          struct error *error) {
    queue->model = model;
    problem_watch_init(&queue->watch);
    if (thresholds_init(&queue->thresholds, conditions, model->host.has_probes, error))
        return true;
    queue->thresholds.conditions.count = 0;
    return false;
}

/* A crash often takes the parent along, and that is one incident. */
static void add_end(struct incident_queue *queue, const char *kind, const char *reason) {
    array_each (earlier, &queue->waiting)
        if (strcmp(earlier->kind, CRASH) == 0) {
            error_set(&earlier->reason, "%s %s", earlier->reason.message, reason);
            return;
        }
    int64_t now = history_end(&queue->model->history);
    struct incident incident = {.at = now, .since = now};
    snprintf(incident.kind, sizeof incident.kind, "%s", kind);
    error_set(&incident.reason, "%s", reason);
    array_push(&queue->waiting, incident);
}

static void add_crash(struct incident_queue *queue, struct crash crash) {
    /* From outside, an exit whose status has been collected looks the same as a crash. */
    bool is_unsure = crash.status < 0 && !queue->model->host.has_probes;
    struct error reason;
    if (is_unsure)
        error_set(&reason, "ended, and the kernel did not tell how");
    else if (crash.status < 0)
        error_set(&reason, "ended without calling exit: it was killed or it crashed");
    else if (WIFSIGNALED(crash.status))
        error_set(&reason, "was killed by %s", host_info_signal_name(WTERMSIG(crash.status)));
    else
        error_set(&reason, "exited with status %d", WEXITSTATUS(crash.status));
    error_set(&reason, "%s (pid %d) %s.", model_text(queue->model, crash.name), crash.pid,
              reason.message);
    add_end(queue, is_unsure ? "end" : CRASH, reason.message);
}

void incident_queue_note_ends(struct incident_queue *queue, const struct crashes *crashes) {
    if (!queue->folder)
        return;
    struct crash other = crashes->of_other, before = queue->told.of_other;
    if (other.pid != before.pid) {
        /* Workers that keep dying in one way are one problem. */
        int64_t now = history_end(&queue->model->history);
        if (!before.pid || other.name != before.name || other.status != before.status ||
            now - queue->other_crashed_at > INCIDENT_BEFORE_MS)
            add_crash(queue, other);
        queue->other_crashed_at = now;
    }
    if (crashes->of_main.pid != queue->told.of_main.pid)
        add_crash(queue, crashes->of_main);
    queue->told = *crashes;
}

static void report_loss(struct incident_queue *queue, const char *cause) {
    model_notice(queue->model, "PROFTOP_INCIDENTS: an incident was not saved: %s.", cause);
}

void incident_queue_tick(struct incident_queue *queue, bool has_host_ended) {
    queue->has_host_ended = has_host_ended;
    if (!queue->folder || has_host_ended)
        return;
    thresholds_check(&queue->thresholds, queue->model, &queue->waiting);
    enum look look = problem_watch_due(&queue->watch, queue->model);
    if (look) {
        int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
        problem_watch_look(&queue->watch, look, queue->model, &queue->waiting);
        problem_watch_pace(&queue->watch, look, queue->model,
                           clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
    }
    if (queue->waiting.count > MOST_WAITING) {
        array_remove(&queue->waiting, 0, queue->waiting.count - MOST_WAITING);
        report_loss(queue, "too many were waiting for the disk");
    }
}

/* It keeps none of our descriptors: a writer that hangs must not hold the socket. It has our signal
 * mask, so the SIGTERM that follows a service's crash does not end it. */
static _Noreturn void become_writer(struct incident_queue *queue, int outcome_pipe) {
    dup2(outcome_pipe, STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
    prctl(PR_SET_NAME, "proftop-writer");
    struct incident_outcome outcome =
        incident_save(&queue->writer.incident, queue->model, queue->folder);
    _exit(!file_write_all(STDOUT_FILENO, &outcome, sizeof outcome));
}

static void take_outcome(struct incident_queue *queue, const struct incident_outcome *outcome) {
    const struct incident *incident = &queue->writer.incident;
    if (*outcome->failure.message)
        report_loss(queue, outcome->failure.message);
    for (size_t i = 0; i < incident->problem_count; i++)
        if (!outcome->shows[i])
            problem_watch_miss(&queue->watch, &incident->problems[i],
                               history_end(&queue->model->history));
}

static void start_writer(struct incident_queue *queue) {
    int ends[2] = {-1, -1};
    queue->writer.incident = queue->waiting.items[0];
    array_remove(&queue->waiting, 0, 1);
    pid_t pid = pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0 ? fork() : -1;
    if (pid == 0)
        become_writer(queue, ends[1]);
    file_close(&ends[1]);
    if (pid < 0) {
        file_close(&ends[0]);
        take_outcome(queue, &(struct incident_outcome){
                                .failure = {"its writer cannot be started; check the limits on "
                                            "processes and files"}});
        return;
    }
    queue->writer.pid = pid;
    queue->writer.outcome_pipe = ends[0];
    queue->writer.began = clock_now();
}

static void check_writer(struct incident_queue *queue) {
    if (waitpid(queue->writer.pid, NULL, WNOHANG) == 0) {
        if (clock_now() - queue->writer.began > SLOW_WRITER_TIME)
            model_notice(queue->model,
                         "PROFTOP_INCIDENTS: the disk of %s is slow, so incidents are saved late.",
                         queue->folder);
        return;
    }
    struct incident_outcome outcome;
    if (read(queue->writer.outcome_pipe, &outcome, sizeof outcome) != sizeof outcome)
        outcome = (struct incident_outcome){
            .failure = {
                "its writer was killed, perhaps by a seccomp filter or for want of memory"}};
    file_close(&queue->writer.outcome_pipe);
    queue->writer.pid = 0;
    take_outcome(queue, &outcome);
}

void incident_queue_work(struct incident_queue *queue, bool has_debug_info) {
    if (queue->writer.pid)
        check_writer(queue);
    if (!queue->waiting.count) {
        queue->due_since = 0;
        return;
    }
    int64_t age = queue->has_host_ended || queue->is_closed
                      ? RANGE_END
                      : history_end(&queue->model->history) - queue->waiting.items->at;
    if (age < INCIDENT_AFTER_MS)
        return;
    queue->due_since = queue->due_since ?: clock_now();
    bool is_overdue =
        age > DEBUG_INFO_AGE_MS && clock_now() - queue->due_since > DEBUG_INFO_TIMEOUT;
    if (!queue->writer.pid && (has_debug_info || is_overdue))
        start_writer(queue);
}

void incident_queue_close(struct incident_queue *queue, bool was_aborted) {
    if (!queue->folder)
        return;
    queue->is_closed = true;
    if (was_aborted && !queue->told.of_main.pid)
        add_end(queue, CRASH, "The service was aborted, as by a watchdog.");
    /* A crash's file has the last problems already. */
    if (was_aborted || queue->told.of_main.pid ||
        history_end(&queue->model->history) < FINDINGS_STRETCH_MS)
        return;
    queue->watch.lags = false;
    problem_watch_look(&queue->watch, LOOK_RECENT, queue->model, &queue->waiting);
}

void incident_queue_free(struct incident_queue *queue) {
    if (queue->writer.pid)
        file_close(&queue->writer.outcome_pipe);
    problem_watch_free(&queue->watch);
    array_free(&queue->waiting);
    free(queue->folder);
}
