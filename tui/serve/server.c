#include "tui/serve/server.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "tui/serve/routes.h"
#include "tui/source/capture_window.h"

#include <microhttpd.h>
#include <stdio.h>

#if MHD_VERSION < 0x00097002
typedef int http_result;
#else
typedef enum MHD_Result http_result;
#endif

enum {
    TOO_LARGE = 413, /* libmicrohttpd has had three names for it. */
    MAX_CONNECTIONS = 128,
    MAX_SUSPENDED = 32, /* Fewer, so that /metrics always gets through. */
    MAX_INPUT_BYTES = 1 << 20,
    IDLE_SECONDS = 30,
    SHUTDOWN_GRACE_MS = 1000,
};

struct exchange {
    struct MHD_Connection *connection;
    struct request request;
    struct profile_job job;
    struct capture_window window;
    struct reply reply; /* Ready once it has a status. */
};

static void resume(struct server *server, size_t index) {
    MHD_resume_connection(server->suspended.items[index]->connection);
    array_remove(&server->suspended, index, 1);
}

static void resume_unavailable(struct server *server, size_t index, const char *why) {
    routes_refuse(&server->suspended.items[index]->reply, MHD_HTTP_SERVICE_UNAVAILABLE, "%s", why);
    resume(server, index);
}

/* A client may half-close its socket and still want its reply, so this runs only at the limit. */
static void drop_abandoned(struct server *server) {
    for (size_t i = server->suspended.count; i--;) {
        const union MHD_ConnectionInfo *info = MHD_get_connection_info(
            server->suspended.items[i]->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
        if (poll(&(struct pollfd){info->connect_fd, POLLRDHUP}, 1, 0) == 1)
            resume_unavailable(server, i, "the client seems to have gone");
    }
}

static void suspend(struct server *server, struct exchange *exchange) {
    if (server->suspended.count >= MAX_SUSPENDED)
        drop_abandoned(server);
    if (server->suspended.count >= MAX_SUSPENDED) {
        routes_refuse(&exchange->reply, MHD_HTTP_SERVICE_UNAVAILABLE,
                      "%d profiles are under way; try again later", MAX_SUSPENDED);
        return;
    }
    if (exchange->job.length_ms) {
        capture_window_open(&exchange->window, server->source, exchange->job.length_ms);
    } else {
        capture_window_open_at_start(&exchange->window, 0);
        capture_window_close(&exchange->window, server->source);
    }
    array_push(&server->suspended, exchange);
    MHD_suspend_connection(exchange->connection);
}

static http_result add_key(void *input, enum MHD_ValueKind kind, const char *key,
                           const char *value) {
    buffer_format(input, "%s ", key);
    return MHD_YES;
}

static const char *parameter(struct MHD_Connection *connection, const char *name) {
    const char *value = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
    return value && *value ? value : NULL;
}

static void dispatch(struct server *server, struct exchange *exchange, const char *method) {
    struct MHD_Connection *connection = exchange->connection;
    struct request *request = &exchange->request;
    struct reply *reply = &exchange->reply;
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    request->seconds = parameter(connection, "seconds");
    request->debug = parameter(connection, "debug");
    request->format = parameter(connection, "format");
    if (request->input.count == 0)
        MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_key, &request->input);
    if (!listener_admits(server->listener, host))
        routes_refuse(reply, MHD_HTTP_FORBIDDEN, "the Host header must name this machine; use %s",
                      server->listener->url);
    else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0 &&
             strcmp(method, "POST") != 0)
        routes_refuse(reply, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET");
    else if (request->input.count > MAX_INPUT_BYTES)
        routes_refuse(reply, TOO_LARGE, "send at most %d bytes", MAX_INPUT_BYTES);
    else if (routes_dispatch(server->source, request, reply, &exchange->job))
        suspend(server, exchange);
}

static http_result send_reply(struct exchange *exchange) {
    struct reply *reply = &exchange->reply;
    /* The body lives until the exchange is finished. */
    struct MHD_Response *response = MHD_create_response_from_buffer(
        reply->body.count, reply->body.items, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", reply->content_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    /* Without it, pprof does not show the text of an error. */
    if (reply->status != MHD_HTTP_OK)
        MHD_add_response_header(response, "X-Go-Pprof", "1");
    if (reply->status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", "GET, HEAD, POST");
    if (*reply->warning.message)
        MHD_add_response_header(response, "Proftop-Warning", reply->warning.message);
    if (reply->download) {
        char disposition[80];
        snprintf(disposition, sizeof disposition, "attachment; filename=\"%s\"", reply->download);
        MHD_add_response_header(response, "Content-Disposition", disposition);
    }
    http_result result = MHD_queue_response(exchange->connection, reply->status, response);
    MHD_destroy_response(response);
    return result;
}

/* Called for the headers, for each chunk of the body, at its end, and again after a resume. */
static http_result handle(void *context, struct MHD_Connection *connection, const char *path,
                          const char *method, const char *version, const char *piece,
                          size_t *piece_size, void **state) {
    struct server *server = context;
    struct exchange *exchange = *state;
    if (!exchange) {
        *state = exchange = memory_zeroed(1, sizeof *exchange);
        exchange->connection = connection;
        exchange->request.path = path;
        server->unfinished++;
        return MHD_YES;
    }
    if (*piece_size) {
        if (exchange->request.input.count <= MAX_INPUT_BYTES)
            buffer_add(&exchange->request.input, piece, *piece_size);
        *piece_size = 0;
        return MHD_YES;
    }
    if (!exchange->reply.status)
        dispatch(server, exchange, method);
    return exchange->reply.status ? send_reply(exchange) : MHD_YES;
}

static void finish(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode reason) {
    struct server *server = context;
    struct exchange *exchange = *state;
    if (!exchange)
        return;
    server->unfinished--;
    array_free(&exchange->request.input);
    array_free(&exchange->reply.body);
    free(exchange);
    *state = NULL;
}

bool server_start(struct server *server, const struct listener *listener, struct source *source,
                  const struct query *shape, struct error *error) {
    *server = (struct server){.listener = listener, .source = source, .shape = shape};
    server->daemon =
        MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, handle, server,
                         MHD_OPTION_LISTEN_SOCKET, listener->fd, MHD_OPTION_NOTIFY_COMPLETED,
                         finish, server, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (!server->daemon)
        return fail(error, "cannot start the HTTP server; check the limit on open files");
    server->fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    return true;
}

/* Answers the jobs whose windows have closed, and returns the earliest deadline of the rest. */
static int64_t answer_ready(struct server *server) {
    struct model *model = server->source->model;
    int64_t due = INT64_MAX;
    model->history.held_from = RANGE_END;
    for (size_t i = server->suspended.count; i--;) {
        struct exchange *exchange = server->suspended.items[i];
        struct capture_window *window = &exchange->window;
        capture_window_advance(window, server->source);
        if (window->phase == WINDOW_CLOSED) {
            routes_run_job(server->source, server->shape, &exchange->job, window->range,
                           &exchange->reply);
            resume(server, i);
            due = 0;
            continue;
        }
        due = MIN(due, window->deadline);
        if (window->range.from >= 0)
            model->history.held_from = MIN(model->history.held_from, window->range.from);
    }
    return due;
}

int64_t server_work(struct server *server) {
    MHD_run(server->daemon);
    int64_t due = answer_ready(server);
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    if (MHD_get_timeout(server->daemon, &timeout_ms) == MHD_YES)
        due = MIN(due, timeout_ms ? clock_now() + (int64_t)timeout_ms * MILLISECOND : 0);
    return due;
}

void server_finish_jobs(struct server *server) {
    array_each (exchange, &server->suspended)
        capture_window_close(&(*exchange)->window, server->source);
    while (answer_ready(server), server->suspended.count)
        source_wait(server->source, NULL, 0, INT64_MAX);
}

void server_stop(struct server *server) {
    int64_t deadline = clock_now() + SHUTDOWN_GRACE_MS * MILLISECOND;
    for (bool lingers = true; lingers;) {
        MHD_run(server->daemon);
        while (server->suspended.count)
            resume_unavailable(server, 0, "the server is stopping");
        lingers = server->unfinished && clock_now() < deadline;
        poll(&(struct pollfd){server->fd, POLLIN}, 1, lingers ? 10 : 0);
    }
    MHD_stop_daemon(server->daemon);
    array_free(&server->suspended);
}
