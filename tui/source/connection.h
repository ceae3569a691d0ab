/* One connection to a collector, and the model that it fills. */
#pragma once

#include "core/stream/reader.h"

/* A collector sends four ticks a second, and answers a sync within 4 s. */
enum { CONNECTION_TIMEOUT_SECONDS = 8 };

struct connection {
    int fd; /* -1 once closed. */
    struct model model;
    struct stream_reader reader;
    int64_t heard_at;
    bool is_refused;      /* By the collector, or because of what it sent. */
    struct error problem; /* Why it closed before the stream's end. */
    unsigned syncs_asked, ticks;

    /* Until the first sync is answered: evidence of whether the collector reads our requests. */
    int64_t first_asked_at, counted_at;
    unsigned ticks_unheard;
    bool is_heard;
};

/* Stands for one request for a sync. */
struct sync_ticket {
    unsigned number; /* 0 where it could not be sent. */
    unsigned ticks;  /* How many ticks had arrived before the request. */
};

/* Takes over the descriptor; -1 gives a closed connection with an empty model. */
struct connection *connection_new(int fd);
void connection_free(struct connection *connection);
/* Takes in what has arrived, without blocking. Returns whether anything had. */
bool connection_receive(struct connection *connection);
bool connection_send(struct connection *connection, const char *line);
/* Call it for each tick. */
void connection_note_tick(struct connection *connection, const struct slice *slice);
struct sync_ticket connection_ask_sync(struct connection *connection);
/* A one-way stream (a relay that drops requests) never answers: its next tick counts instead. */
bool connection_is_synced(const struct connection *connection, struct sync_ticket ticket);
/* Whether the other end has been silent for too long. */
bool connection_is_silent(const struct connection *connection);
/* Blocks until the history so far has arrived. */
bool connection_await_history(struct connection *connection, struct error *error);
