/* What each URL answers. It knows nothing of connections. */
#pragma once

#include "core/formats/pprof_write.h"
#include "tui/source/source.h"

struct request {
    const char *path;
    const char *seconds, *debug, *format; /* NULL where not given. */
    struct buffer input;                  /* The body, or else the query. */
};

struct reply {
    unsigned status;
    const char *content_type;
    const char *download; /* A file name to save it under, or NULL. */
    struct error warning; /* What a profile lacks; empty for nothing. */
    struct buffer body;
};

/* A requested profile, which is written once its sampling time has passed. */
struct profile_job {
    const char *type;            /* Lives as long as the request. */
    const struct format *format; /* NULL for an entry for each thread. */
    enum pprof_form form;
    int64_t length_ms; /* 0 for all that the source holds. */
};

#define CONTENT_TEXT "text/plain; charset=utf-8"

/* Either fills in the reply, or returns true and fills in a job for routes_run_job. */
bool routes_dispatch(const struct source *source, struct request *request, struct reply *reply,
                     struct profile_job *job);
/* `shape` has the tag filter, grouping and folding that every profile gets. */
void routes_run_job(const struct source *source, const struct query *shape,
                    const struct profile_job *job, struct range range, struct reply *reply);
__attribute__((format(printf, 3, 4))) void routes_refuse(struct reply *reply, unsigned status,
                                                         const char *format, ...);
