/* The viewers of the stream. Each is fed at its own pace, and none can hold the collector up. */
#pragma once

#include "core/stream/feed.h"
#include "core/stream/requests.h"

enum { VIEWERS_MAX = 128 };

struct viewer {
    int fd;
    struct feed feed;
    struct buffer out, request_line;
    size_t sent;
    int64_t progressed_at;
    uint32_t watched_events;
    bool has_stopped_asking, is_being_dropped;
    bool awaits_tick; /* It asked for something that the next tick is to answer. */
    unsigned syncs;
    int64_t sync_deadline;
};

struct viewers {
    const struct model *model;
    ARRAY(struct viewer *) all;
    bool has_had_any;
    struct requests changes; /* To the sampling, for the collector to make. */
};

/* Takes the connection, or refuses it with the reason. */
void viewers_add(struct viewers *viewers, int fd);
void viewers_refuse(const struct model *model, int fd, const char *reason);
/* For a viewer's descriptor that is ready. */
void viewers_read(struct viewers *viewers, int fd);
void viewers_push(struct viewers *viewers, struct slice *slice);
/* Sends what each will take. A "sync" is answered once `are_names_ready`, or after a while. */
void viewers_write(struct viewers *viewers, bool has_debug_info);
bool viewers_await_tick(const struct viewers *viewers);
/* Sends the end, to those who take it before the deadline, and lets go of all. */
void viewers_finish(struct viewers *viewers, int64_t deadline);
