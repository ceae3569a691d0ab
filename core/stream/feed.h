/* The collector's end of the stream: turns a model into lines, as fast as one reader takes them. */
#pragma once

#include "core/base/buffer.h"
#include "core/model/model.h"

struct feed {
    const struct model *model;
    bool greeted, must_restart, said_live, said_end;
    bool is_closing; /* Set it when no more slices will come: the feed then ends with "end". */
    unsigned syncs_owed;
    struct {
        size_t names, modules, frames, refined, stacks, tags, profiles, notices;
        bool host, series[SERIES_MAX];
        name_id host_name;
        struct sampling sampling;
        name_id sampler;
    } sent;
    ARRAY(struct slice *) queue;
    size_t next, past; /* Positions in the queue: the next to send, and the end of the past. */
    size_t live_bytes; /* Of queued ticks. */
};

/* Starts with the part of the history that lies in `range`, and the state at its start. */
void feed_open(struct feed *feed, const struct model *model, struct range range);
void feed_close(struct feed *feed);
/* Queues a tick. A reader too far behind gets a fresh start instead. */
void feed_push(struct feed *feed, struct slice *slice);
/* Drops the queue. The reader next gets "restart" and the whole history again. */
void feed_abandon(struct feed *feed);
/* Appends one line, or returns false when the reader has everything. */
bool feed_next(struct feed *feed, struct buffer *out);
