#include "tui/source/connection.h"

#include "core/base/clock.h"
#include "core/base/file.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

enum {
    MAX_READ_MS = 20, /* A flood must not keep the screens from their keys. */
    HALF_TICK_MS = 125,
    ASK_AGAIN_TICKS = 2,
    ONE_WAY_TICKS = 4,
};

struct connection *connection_new(int fd) {
    struct connection *connection = memory_zeroed(1, sizeof *connection);
    connection->fd = fd;
    connection->heard_at = clock_now();
    model_init(&connection->model, MODEL_VIEWER_BUDGET);
    stream_reader_init(&connection->reader, &connection->model);
    return connection;
}

void connection_free(struct connection *connection) {
    if (!connection)
        return;
    file_close(&connection->fd);
    stream_reader_free(&connection->reader);
    model_free(&connection->model);
    free(connection);
}

bool connection_receive(struct connection *connection) {
    bool has_heard = false;
    int64_t deadline = clock_now() + MAX_READ_MS * MILLISECOND;
    while (connection->fd >= 0 && clock_now() < deadline) {
        char bytes[65536];
        ssize_t got = recv(connection->fd, bytes, sizeof bytes, MSG_DONTWAIT);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        has_heard = true;
        connection->heard_at = clock_now();
        if (got > 0)
            connection->is_refused =
                !stream_reader_feed(&connection->reader, bytes, (size_t)got, &connection->problem);
        else if (connection->reader.has_greeting)
            error_set(&connection->problem, "the connection to the collector broke");
        else
            error_set(&connection->problem,
                      "the other end hung up without a word; check that the "
                      "program still runs, and that this is its proftop socket");
        if (got <= 0 || connection->is_refused || connection->reader.is_complete)
            file_close(&connection->fd);
    }
    return has_heard;
}

bool connection_send(struct connection *connection, const char *line) {
    size_t size = strlen(line);
    return connection->fd >= 0 &&
           send(connection->fd, line, size, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)size;
}

struct sync_ticket connection_ask_sync(struct connection *connection) {
    if (!connection->first_asked_at)
        connection->first_asked_at = connection->counted_at = clock_now();
    return (struct sync_ticket){
        connection_send(connection, "{\"type\":\"sync\"}\n") ? ++connection->syncs_asked : 0,
        connection->ticks};
}

/* Tells a slow collector from a one-way stream. The answer to a sync may wait seconds for debug
 * information, but a collector that reads the request ends its tick early at once. So ask again
 * just after a tick, and look for a short one. Ticks in a burst predate the request, and are not
 * counted. */
void connection_note_tick(struct connection *connection, const struct slice *slice) {
    connection->ticks++;
    if (!connection->first_asked_at || connection->reader.syncs)
        return;
    connection->is_heard |=
        connection->ticks_unheard >= ASK_AGAIN_TICKS && slice->to - slice->from <= HALF_TICK_MS;
    if (connection->is_heard || clock_now() - connection->counted_at < HALF_TICK_MS * MILLISECOND)
        return;
    connection->counted_at = clock_now();
    if (++connection->ticks_unheard == ASK_AGAIN_TICKS)
        connection_ask_sync(connection);
}

static bool is_one_way(const struct connection *connection) {
    return !connection->reader.syncs &&
           (connection->ticks_unheard >= ONE_WAY_TICKS ||
            clock_now() - connection->first_asked_at > CONNECTION_TIMEOUT_SECONDS * SECOND);
}

/* A request that could not be sent is never synced: the rest of the stream is still to be read. */
bool connection_is_synced(const struct connection *connection, struct sync_ticket ticket) {
    return connection->reader.is_live &&
           ((ticket.number && connection->reader.syncs >= ticket.number) ||
            (connection->ticks != ticket.ticks && is_one_way(connection)));
}

bool connection_is_silent(const struct connection *connection) {
    return clock_now() - connection->heard_at > CONNECTION_TIMEOUT_SECONDS * SECOND;
}

bool connection_await_history(struct connection *connection, struct error *error) {
    while (!connection->reader.is_live && connection->fd >= 0) {
        poll(&(struct pollfd){connection->fd, POLLIN}, 1, 250);
        if (!connection_receive(connection) && connection_is_silent(connection))
            return fail(error,
                        "nothing came for %d s; check that this is a proftop socket, and that its "
                        "collector is not stopped",
                        CONNECTION_TIMEOUT_SECONDS);
    }
    /* A refusal may follow the greeting, and an empty history. */
    bool has_nothing = connection->is_refused && connection->model.history.slices.count == 0;
    return ((connection->reader.is_live || connection->reader.is_complete) && !has_nothing) ||
           fail(error, "%s", connection->problem.message);
}
