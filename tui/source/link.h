/* One connection to a collector, and the model that it fills. */
#pragma once

#include "core/stream/reader.h"

struct link {
    int fd; /* -1 once closed. */
    struct model model;
    struct stream_reader reader;
    int64_t heard_at;
    bool is_refused;      /* By the collector, or because of what it sent. */
    struct error problem; /* Why it closed before the stream's end. */
    unsigned syncs_asked;
};

/* Takes over the descriptor; -1 gives a closed link with an empty model. */
struct link *link_new(int fd);
void link_free(struct link *link);
/* Takes in what has arrived, without blocking. Returns whether anything had. */
bool link_receive(struct link *link);
bool link_send(struct link *link, const char *line);
/* Whether a collector that has not yet sent its past has been silent for too long. */
bool link_is_stuck(const struct link *link);
/* Blocks until the past has arrived. */
bool link_await_past(struct link *link, struct error *error);
