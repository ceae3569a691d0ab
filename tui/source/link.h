/* One connection to a collector, and the model that it fills. */
#pragma once

#include "core/stream/reader.h"

/* A collector speaks four times a second, and answers a sync within 4 s. */
enum { LINK_PATIENCE_SECONDS = 8 };

struct link {
    int fd; /* -1 once closed. */
    struct model model;
    struct stream_reader reader;
    int64_t heard_at;
    bool is_refused;      /* By the collector, or because of what it sent. */
    struct error problem; /* Why it closed before the stream's end. */
    unsigned syncs_asked, ticks;

    /* Until the first answer: the signs of whether requests reach a collector at all. */
    int64_t first_asked_at, counted_at;
    unsigned ticks_unheard;
    bool is_heard;
};

/* Stands for one request for a sync. */
struct ticket {
    unsigned number; /* 0 where it could not be sent. */
    unsigned ticks;  /* That had come before it. */
};

/* Takes over the descriptor; -1 gives a closed link with an empty model. */
struct link *link_new(int fd);
void link_free(struct link *link);
/* Takes in what has arrived, without blocking. Returns whether anything had. */
bool link_receive(struct link *link);
bool link_send(struct link *link, const char *line);
/* Call it for each tick. */
void link_note_tick(struct link *link, const struct slice *slice);
struct ticket link_ask_sync(struct link *link);
/* On a one-way stream, which never answers, the next tick stands for the answer. */
bool link_is_synced(const struct link *link, struct ticket ticket);
/* Whether the other end has been silent for too long. */
bool link_is_stuck(const struct link *link);
/* Blocks until the past has arrived. */
bool link_await_past(struct link *link, struct error *error);
