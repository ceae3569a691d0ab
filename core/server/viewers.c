#include "core/server/viewers.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/server/event_loop.h"
#include "core/stream/messages.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 64 * 1024,
    /* For one viewer in one pass of the loop, so that sampling goes on while the past is sent. */
    CHUNKS_PER_PASS = 8,
    MAX_SYNCS_OWED = 1024,
};

#define SYNC_TIMEOUT (4 * SECOND)
/* A viewer that takes nothing for this long stops holding on to old slices. */
#define STALL_TIMEOUT (30 * SECOND)

static void watch(struct viewer *viewer, bool has_more) {
    uint32_t events =
        EPOLLHUP | (viewer->has_stopped_asking ? 0u : EPOLLIN) | (has_more ? EPOLLOUT : 0u);
    if (events != viewer->watched_events)
        event_loop_watch(viewer->fd, viewer->watched_events = events,
                         (struct wake){WAKE_VIEWER, viewer->fd});
}

void viewers_refuse(const struct model *model, int fd, const char *reason) {
    struct buffer lines = {0};
    message_hello(&lines, &(struct model){.names = model->names});
    message_simple(&lines, "error", "text", reason);
    send(fd, lines.items, lines.count, MSG_DONTWAIT | MSG_NOSIGNAL);
    array_free(&lines);
    close(fd);
}

void viewers_add(struct viewers *viewers, int fd) {
    if (viewers->all.count >= VIEWERS_MAX) {
        viewers_refuse(viewers->model, fd,
                       "the collector has 128 viewers already, which is its limit; close one");
        return;
    }
    struct viewer *viewer = memory_zeroed(1, sizeof *viewer);
    *viewer = (struct viewer){.fd = fd, .progressed_at = clock_now()};
    feed_open(&viewer->feed, viewers->model, RANGE_ALL);
    watch(viewer, true);
    array_push(&viewers->all, viewer);
    viewers->has_had_any = true;
}

static void drop(struct viewers *viewers, size_t index) {
    struct viewer *viewer = viewers->all.items[index];
    event_loop_unwatch(viewer->fd);
    close(viewer->fd);
    feed_close(&viewer->feed);
    array_free(&viewer->out);
    array_free(&viewer->request_line);
    free(viewer);
    array_remove(&viewers->all, index, 1);
}

/* Returns false once the viewer has gone. One that has only shut its own half is still there. */
static bool read_requests(struct viewers *viewers, struct viewer *viewer) {
    char piece[REQUEST_MAX_LINE];
    struct error error;
    ssize_t got =
        viewer->has_stopped_asking ? 0 : recv(viewer->fd, piece, sizeof piece, MSG_DONTWAIT);
    if (got < 0)
        return errno == EAGAIN;
    if (got == 0) {
        struct pollfd state = {viewer->fd};
        viewer->has_stopped_asking = true;
        return poll(&state, 1, 0) == 0;
    }
    viewers->changes.syncs = 0;
    if (!requests_read(&viewer->request_line, piece, (size_t)got, &viewers->changes, &error)) {
        message_simple(&viewer->out, "error", "text", error.message);
        viewer->has_stopped_asking = viewer->is_being_dropped = true;
    } else if (viewers->changes.syncs) {
        viewer->syncs = MIN(viewer->syncs + viewers->changes.syncs, MAX_SYNCS_OWED);
        viewer->awaits_tick = true;
        viewer->sync_deadline = clock_now() + SYNC_TIMEOUT;
    }
    return true;
}

void viewers_read(struct viewers *viewers, int fd) {
    for (size_t i = viewers->all.count; i--;)
        if (viewers->all.items[i]->fd == fd && !read_requests(viewers, viewers->all.items[i]))
            drop(viewers, i);
}

void viewers_push(struct viewers *viewers, struct slice *slice) {
    array_each (viewer, &viewers->all) {
        feed_push(&(*viewer)->feed, slice);
        (*viewer)->awaits_tick = false;
    }
}

bool viewers_await_tick(const struct viewers *viewers) {
    array_each (viewer, &viewers->all)
        if ((*viewer)->awaits_tick)
            return true;
    return false;
}

static bool refill(struct viewer *viewer) {
    if (viewer->out.capacity > 4 * CHUNK_BYTES)
        array_free(&viewer->out);
    viewer->out.count = viewer->sent = 0;
    while (!viewer->is_being_dropped && viewer->out.count < CHUNK_BYTES &&
           feed_next(&viewer->feed, &viewer->out))
        continue;
    return viewer->out.count;
}

/* Returns false once the viewer has gone, or has had all that it will get. */
static bool write_some(struct viewer *viewer, int64_t now) {
    bool has_more = true;
    for (int chunk = 0; chunk < CHUNKS_PER_PASS; chunk++) {
        if (viewer->sent == viewer->out.count && !(has_more = refill(viewer)))
            break;
        ssize_t sent = send(viewer->fd, viewer->out.items + viewer->sent,
                            viewer->out.count - viewer->sent, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN)
            return false;
        if (sent < 0)
            break;
        viewer->sent += (size_t)sent;
        viewer->progressed_at = now;
    }
    if (!has_more)
        viewer->progressed_at = now;
    else if (now - viewer->progressed_at > STALL_TIMEOUT)
        feed_abandon(&viewer->feed);
    watch(viewer, has_more);
    return has_more || !(viewer->is_being_dropped || viewer->feed.said_end);
}

void viewers_write(struct viewers *viewers, bool has_debug_info) {
    int64_t now = viewers->all.count ? clock_now() : 0;
    for (size_t i = viewers->all.count; i--;) {
        struct viewer *viewer = viewers->all.items[i];
        if (viewer->syncs && !viewer->awaits_tick &&
            (has_debug_info || now > viewer->sync_deadline)) {
            viewer->feed.syncs_owed += viewer->syncs;
            viewer->syncs = 0;
        }
        if (!write_some(viewer, now))
            drop(viewers, i);
    }
}

void viewers_finish(struct viewers *viewers, int64_t deadline) {
    struct pollfd fds[VIEWERS_MAX];
    array_each (viewer, &viewers->all) {
        (*viewer)->feed.is_closing = true;
        (*viewer)->awaits_tick = false;
    }
    for (viewers_write(viewers, true); viewers->all.count && clock_now() < deadline;
         viewers_write(viewers, true)) {
        for (size_t i = 0; i < viewers->all.count; i++)
            fds[i] = (struct pollfd){viewers->all.items[i]->fd, POLLOUT};
        poll(fds, viewers->all.count, clock_timeout_ms(deadline));
    }
    while (viewers->all.count)
        drop(viewers, 0);
    array_free(&viewers->all);
}
