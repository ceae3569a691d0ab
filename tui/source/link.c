#include "tui/source/link.h"

#include "core/base/clock.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    TURN_MS = 20, /* A flood must not keep the screens from their keys. */
    HALF_TICK_MS = 125,
    ASK_AGAIN_TICKS = 2,
    ONE_WAY_TICKS = 4,
};

struct link *link_new(int fd) {
    struct link *link = memory_zeroed(1, sizeof *link);
    link->fd = fd;
    link->heard_at = clock_now();
    model_init(&link->model, MODEL_VIEWER_BUDGET);
    stream_reader_init(&link->reader, &link->model);
    return link;
}

static void hang_up(struct link *link) {
    if (link->fd >= 0)
        close(link->fd);
    link->fd = -1;
}

void link_free(struct link *link) {
    if (!link)
        return;
    hang_up(link);
    stream_reader_free(&link->reader);
    model_free(&link->model);
    free(link);
}

bool link_receive(struct link *link) {
    bool has_heard = false;
    int64_t deadline = clock_now() + TURN_MS * MILLISECOND;
    while (link->fd >= 0 && clock_now() < deadline) {
        char bytes[65536];
        ssize_t got = recv(link->fd, bytes, sizeof bytes, MSG_DONTWAIT);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        has_heard = true;
        link->heard_at = clock_now();
        if (got > 0)
            link->is_refused =
                !stream_reader_feed(&link->reader, bytes, (size_t)got, &link->problem);
        else if (link->reader.has_greeting)
            error_set(&link->problem, "the connection to the collector broke");
        else
            error_set(&link->problem, "the other end hung up without a word; check that the "
                                      "program still runs, and that this is its proftop socket");
        if (got <= 0 || link->is_refused || link->reader.is_complete)
            hang_up(link);
    }
    return has_heard;
}

bool link_send(struct link *link, const char *line) {
    size_t size = strlen(line);
    return link->fd >= 0 &&
           send(link->fd, line, size, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)size;
}

struct ticket link_ask_sync(struct link *link) {
    if (!link->first_asked_at)
        link->first_asked_at = link->counted_at = clock_now();
    return (struct ticket){link_send(link, "{\"type\":\"sync\"}\n") ? ++link->syncs_asked : 0,
                           link->ticks};
}

/* An answer may wait seconds for debug information, but a collector that hears a request cuts a
 * tick short at once. So ask again just after a tick, and look for that. Ticks that come in a burst
 * were on their way before the request. */
void link_note_tick(struct link *link, const struct slice *slice) {
    link->ticks++;
    if (!link->first_asked_at || link->reader.syncs)
        return;
    link->is_heard |=
        link->ticks_unheard >= ASK_AGAIN_TICKS && slice->to - slice->from <= HALF_TICK_MS;
    if (link->is_heard || clock_now() - link->counted_at < HALF_TICK_MS * MILLISECOND)
        return;
    link->counted_at = clock_now();
    if (++link->ticks_unheard == ASK_AGAIN_TICKS)
        link_ask_sync(link);
}

static bool is_one_way(const struct link *link) {
    return !link->reader.syncs &&
           (link->ticks_unheard >= ONE_WAY_TICKS ||
            clock_now() - link->first_asked_at > LINK_PATIENCE_SECONDS * SECOND);
}

/* Where asking failed because the collector has gone, its last words are still to be read. */
bool link_is_synced(const struct link *link, struct ticket ticket) {
    return link->reader.is_live && ((ticket.number && link->reader.syncs >= ticket.number) ||
                                    (link->ticks != ticket.ticks && is_one_way(link)));
}

bool link_is_stuck(const struct link *link) {
    return clock_now() - link->heard_at > LINK_PATIENCE_SECONDS * SECOND;
}

bool link_await_past(struct link *link, struct error *error) {
    while (!link->reader.is_live && link->fd >= 0) {
        poll(&(struct pollfd){link->fd, POLLIN}, 1, 250);
        if (!link_receive(link) && link_is_stuck(link))
            return fail(error,
                        "nothing came for %d s; check that this is a proftop socket, and that its "
                        "collector is not stopped",
                        LINK_PATIENCE_SECONDS);
    }
    /* A refusal may follow the greeting, and a past that holds nothing. */
    bool has_nothing = link->is_refused && link->model.history.slices.count == 0;
    return ((link->reader.is_live || link->reader.is_complete) && !has_nothing) ||
           fail(error, "%s", link->problem.message);
}
