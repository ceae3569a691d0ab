/* HTTP, on the caller's thread. A request for a profile is suspended until its capture window
 * closes, so all requests share one stream. */
#pragma once

#include "core/analysis/selection.h"
#include "tui/serve/listener.h"
#include "tui/source/source.h"

struct server {
    struct MHD_Daemon *daemon;
    const struct listener *listener;
    struct source *source;
    const struct query *shape; /* See routes_run_job. */
    ARRAY(struct exchange *) suspended;
    size_t unfinished; /* Requests whose replies have not all been sent. */
    int fd;            /* Readable when server_work has something to do. */
};

/* Takes over the listener's descriptor. */
bool server_start(struct server *server, const struct listener *listener, struct source *source,
                  const struct query *shape, struct error *error);
/* Call it after each update of the source. Returns when it is next due, by clock_now. */
int64_t server_work(struct server *server);
/* Answers suspended requests with what has been sampled so far. */
void server_finish_jobs(struct server *server);
/* Answers suspended requests with 503, and allows a moment for replies to be sent. */
void server_stop(struct server *server);
