/* The viewer's end of the stream: bytes in, model out. The bytes are not trusted. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/model/model.h"

enum { STREAM_VERSION = 1, STREAM_MAX_LINE = 256 << 20 };

struct stream_reader {
    struct model *model;
    bool has_greeting;
    bool is_live;      /* The past has all arrived. */
    bool is_complete;  /* The last message said that nothing follows. */
    unsigned syncs;    /* Answers to "sync" so far. */
    unsigned restarts; /* Times that the history was sent afresh. */
    /* Optional: told of each tick once the model has it. */
    void (*on_tick)(void *context, struct slice *slice);
    void *context;
    struct buffer line; /* What has come of an unfinished line. */
    struct batch batch;
};

/* The model must be fresh. */
void stream_reader_init(struct stream_reader *reader, struct model *model);
void stream_reader_free(struct stream_reader *reader);
/* Takes bytes in pieces of any size. After a failure the model is whole up to the bad line. */
bool stream_reader_feed(struct stream_reader *reader, const char *bytes, size_t size,
                        struct error *error);
