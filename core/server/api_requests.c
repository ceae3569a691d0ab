#include "core/server/api_requests.h"

#include "core/analysis/dataset.h"
#include "core/analysis/threads.h"
#include "core/base/file.h"
#include "core/formats/save.h"
#include "core/formats/text.h"
#include "core/server/event_loop.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_REQUESTS = 64, PIPE_TIMEOUT_SECONDS = 60 };

#define DEBUG_INFO_TIMEOUT (3 * SECOND)
#define DELIVERY_TIMEOUT (60 * SECOND)

static void hang_up(struct api_request *request) {
    if (request->connection >= 0)
        close(request->connection);
    request->connection = -1;
}

static void reply_at_once(struct api_request *request, bool is_done, uint64_t amount) {
    send(request->connection, &(struct reply){is_done, amount}, sizeof(struct reply),
         MSG_DONTWAIT | MSG_NOSIGNAL);
    hang_up(request);
}

static void release(struct api_request *request) {
    hang_up(request);
    if (request->target >= 0)
        close(request->target);
    array_free(&request->answer);
}

static void remove_request(struct api_requests *requests, size_t index) {
    release(&requests->all.items[index]);
    array_remove(&requests->all, index, 1);
}

static struct api_request *begun_by(const struct api_requests *requests, pid_t pid) {
    array_each (request, &requests->all)
        if (request->pid == pid && request->kind == GREETING_BEGIN)
            return request;
    return NULL;
}

void api_requests_add(struct api_requests *requests, const struct process *process,
                      const struct greeting *greeting, int connection, int target) {
    bool has_range = greeting->kind == GREETING_BEGIN || greeting->kind == GREETING_TIMED;
    struct api_request request = {
        .kind = (enum greeting_kind)greeting->kind,
        .stage = has_range ? API_STARTING : API_ENDING,
        .pid = process->shown_pid,
        .format = (enum request_format)greeting->request.format,
        .range = RANGE_ALL,
        .length = greeting->request.milliseconds * MILLISECOND,
        .connection = connection,
        .target = target,
    };
    memcpy(request.profile, greeting->request.profile, sizeof request.profile - 1);
    event_loop_unwatch(connection);
    /* A begin replaces one that the process made before an exec, or never ended. */
    struct api_request *begun = request.kind == GREETING_END || request.kind == GREETING_BEGIN
                                    ? begun_by(requests, request.pid)
                                    : NULL;
    if (begun && request.kind == GREETING_END) {
        request.range = begun->range;
        memcpy(request.profile, begun->profile, sizeof request.profile);
    }
    if (begun)
        remove_request(requests, (size_t)(begun - requests->all.items));
    if (greeting->kind > GREETING_TIMED || request.format > FORMAT_D3 ||
        requests->all.count >= MAX_REQUESTS || (request.kind == GREETING_END && !begun)) {
        reply_at_once(&request, false, 0);
        release(&request);
        return;
    }
    array_push(&requests->all, request);
}

int64_t api_requests_next_tick(const struct api_requests *requests) {
    int64_t next = INT64_MAX;
    array_each (request, &requests->all) {
        if (request->stage == API_STARTING || request->stage == API_ENDING)
            return 0;
        if (request->stage == API_RUNNING && request->kind == GREETING_TIMED)
            next = MIN(next, request->deadline);
    }
    return next;
}

static bool is_watched(const struct session *session, pid_t shown_pid) {
    array_each (process, &session->processes)
        if ((*process)->shown_pid == shown_pid && !(*process)->has_ended)
            return true;
    return false;
}

void api_requests_after_tick(struct api_requests *requests) {
    struct session *session = requests->session;
    struct history *history = &session->model->history;
    history->held_from = RANGE_END;
    for (size_t i = requests->all.count; i--;) {
        struct api_request *request = &requests->all.items[i];
        bool is_over = request->stage == API_RUNNING &&
                       (!is_watched(session, request->pid) ||
                        (request->kind == GREETING_TIMED && session->now >= request->deadline));
        if (request->stage == API_STARTING) {
            request->stage = API_RUNNING;
            request->range.from = history_end(history);
            request->deadline = session->now + request->length;
            reply_at_once(request, true, 0);
        } else if (is_over && request->kind == GREETING_BEGIN) {
            remove_request(requests, i);
            continue;
        } else if (is_over || request->stage == API_ENDING) {
            request->stage = API_SYMBOLIZING;
            request->range.to = history_end(history);
            request->deadline = session->now + DEBUG_INFO_TIMEOUT;
        }
        if (request->range.from >= 0)
            history->held_from = MIN(history->held_from, request->range.from);
    }
}

bool api_requests_want_debug_info(const struct api_requests *requests) {
    array_each (request, &requests->all)
        if (request->kind != GREETING_COUNT && request->stage != API_DELIVERING)
            return true;
    return false;
}

/* Gives what a count asks for, or appends the profile to the answer. */
static bool render(const struct model *model, struct api_request *request, uint64_t *count) {
    struct query query = {.filter.pid = request->pid};
    struct error error;
    const struct format *format = format_for_path(format_extensions[request->format], &error);
    if (!format || !dataset_choose(&query.dataset, model, request->profile, NULL, &error))
        return false;
    query.dataset.range = request->range;
    /* In the catalog, a profile's count is the measure just before its default one. */
    if (request->kind == GREETING_COUNT && query.dataset.measure)
        query.dataset.measure--;
    struct selection selection;
    selection_init(&selection);
    selection_update(&selection, &query);
    *count = (uint64_t)selection.total;
    if (request->kind != GREETING_COUNT)
        format->write(&selection, &request->answer);
    selection_free(&selection);
    if (request->kind != GREETING_COUNT && format == &format_text &&
        dataset_measure(&query.dataset)->track == TRACK_THREADS) {
        thread_rows rows = {0};
        threads_alive_at(model, request->range.to, &query.filter, &rows);
        text_write_threads(model, &rows, request->range.to, false, &request->answer);
        array_free(&rows);
    }
    return true;
}

/* A pipe may stay full, so anything but a file is written by a child. */
static void write_to_target(const struct api_request *request) {
    struct stat status;
    bool is_file = fstat(request->target, &status) == 0 && S_ISREG(status.st_mode);
    pid_t child = is_file ? -1 : fork();
    if (child == 0 && fork() == 0) {
        dup2(request->target, STDOUT_FILENO);
        closefrom(STDERR_FILENO + 1);
        alarm(PIPE_TIMEOUT_SECONDS);
        file_write_all(STDOUT_FILENO, request->answer.items, request->answer.count);
    }
    if (child == 0)
        _exit(0);
    if (child > 0)
        waitpid(child, NULL, 0);
    if (is_file)
        file_write_all(request->target, request->answer.items, request->answer.count);
}

/* Returns false once the request is done with. */
static bool fulfil(struct session *session, struct api_request *request) {
    struct reply reply = {0};
    if (request->kind != GREETING_TIMED)
        buffer_add(&request->answer, &reply, sizeof reply);
    reply.is_done = render(session->model, request, &reply.amount);
    if (request->kind == GREETING_TIMED) {
        write_to_target(request);
        return false;
    }
    if (request->kind != GREETING_COUNT)
        reply.amount = request->answer.count - sizeof reply;
    memcpy(request->answer.items, &reply, sizeof reply);
    request->stage = API_DELIVERING;
    request->deadline = session->now + DELIVERY_TIMEOUT;
    event_loop_watch(request->connection, EPOLLOUT, (struct wake){WAKE_OTHER});
    return true;
}

static bool deliver(struct api_request *request, int64_t now) {
    ssize_t sent = send(request->connection, request->answer.items + request->sent,
                        request->answer.count - request->sent, MSG_DONTWAIT | MSG_NOSIGNAL);
    request->sent += (size_t)MAX(sent, 0);
    return request->sent < request->answer.count && (sent >= 0 || errno == EAGAIN) &&
           now < request->deadline;
}

void api_requests_work(struct api_requests *requests, bool has_debug_info) {
    int64_t now = requests->session->now;
    for (size_t i = requests->all.count; i--;) {
        struct api_request *request = &requests->all.items[i];
        bool is_ready =
            request->stage == API_SYMBOLIZING &&
            (has_debug_info || request->kind == GREETING_COUNT || now > request->deadline);
        if ((is_ready && !fulfil(requests->session, request)) ||
            (request->stage == API_DELIVERING && !deliver(request, now)))
            remove_request(requests, i);
    }
}

void api_requests_finish(struct api_requests *requests) {
    array_each (request, &requests->all)
        if (request->kind == GREETING_TIMED && request->stage == API_RUNNING)
            request->stage = API_SYMBOLIZING;
    api_requests_work(requests, true);
    while (requests->all.count)
        remove_request(requests, 0);
    array_free(&requests->all);
}
