#include "tui/serve/routes.h"

#include "core/analysis/coverage.h"
#include "core/analysis/dataset.h"
#include "core/analysis/threads.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/text.h"
#include "tui/serve/pages.h"

#include <microhttpd.h>
#include <stdarg.h>
#include <stdio.h>

#define PPROF "/debug/pprof/"
#define CONTENT_HTML "text/html; charset=utf-8"

enum { DEFAULT_SECONDS = 30, MAX_SECONDS = 600 };

/* What the `seconds` parameter means, which differs among Go's handlers and fgprof's. */
enum timing {
    TIMED_IF_ASKED,
    TIMED_ALWAYS,
    TIMED_LENIENTLY, /* Also takes a bad value for the default. */
};

static const struct route {
    const char *path;
    void (*write_page)(const struct source *source, const char *input, struct buffer *out);
    const char *content_type;
    const char *type; /* Of a profile. */
    enum timing timing;
} routes[] = {
    {"/", pages_write_index, CONTENT_HTML},
    {"/debug/pprof", pages_write_index, CONTENT_HTML},
    {PPROF, pages_write_index, CONTENT_HTML},
    {PPROF "cmdline", pages_write_cmdline, CONTENT_TEXT},
    {PPROF "symbol", pages_write_symbols, CONTENT_TEXT},
    {"/metrics", metrics_write, "text/plain; version=0.0.4; charset=utf-8"},
    {PPROF "profile", .type = "cpu", .timing = TIMED_LENIENTLY},
    {PPROF "fgprof", .type = "wall", .timing = TIMED_ALWAYS},
    {"/debug/fgprof", .type = "wall", .timing = TIMED_ALWAYS},
    {PPROF "goroutine", .type = "threads"},
};

static const struct served_format {
    const struct format *format;
    const char *content_type, *download;
} served_formats[] = {
    {&format_pprof, "application/octet-stream", "profile.pb.gz"},
    {&format_folded, CONTENT_TEXT},
    {&format_text, CONTENT_TEXT},
    {&format_svg, "image/svg+xml"},
    {&format_d3, "application/json"},
};

void routes_refuse(struct reply *reply, unsigned status, const char *format, ...) {
    char raw[1024], line[sizeof raw];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    text_clean(line, sizeof line, raw, strlen(raw));
    reply->status = status;
    reply->content_type = CONTENT_TEXT;
    buffer_format(&reply->body, "%s\n", line);
}

static bool read_seconds(const char *text, enum timing timing, int64_t *length_ms,
                         struct error *error) {
    char *end = NULL;
    double seconds = text ? strtod(text, &end) : 0;
    bool is_good = text && !*end && seconds >= 0.001;
    if (is_good && seconds > MAX_SECONDS)
        return fail(error, "seconds may be at most %d", MAX_SECONDS);
    *length_ms = is_good                    ? rounded(seconds * 1000)
                 : timing == TIMED_IF_ASKED ? 0
                                            : DEFAULT_SECONDS * 1000;
    return is_good || !text || timing == TIMED_LENIENTLY ||
           fail(error, "seconds must be a number above 0");
}

static bool read_format(const struct request *request, enum timing timing, struct profile_job *job,
                        struct error *error) {
    long debug = request->debug ? strtol(request->debug, NULL, 10) : 0;
    if (debug && request->seconds && timing == TIMED_IF_ASKED)
        return fail(error, "seconds and debug do not go together; use format=text");
    job->format = !debug                                           ? &format_pprof
                  : debug > 1 && strcmp(job->type, "threads") == 0 ? NULL
                                                                   : &format_text;
    if (!request->format)
        return true;
    for (size_t i = 0; i < COUNT_OF(served_formats); i++)
        if (strcmp(request->format, served_formats[i].format->name) == 0) {
            job->format = served_formats[i].format;
            return true;
        }
    return fail(error, "format must be pprof, folded, text, svg or d3");
}

static void refuse_unmeasured(const struct dataset *dataset, struct omission omission,
                              struct reply *reply) {
    routes_refuse(reply, MHD_HTTP_NOT_FOUND, "There is no %s profile: %s",
                  model_text(dataset->model, dataset->profile->name),
                  coverage_explain(omission).message);
}

/* Refuses a profile that a live program no longer measures, since old samples would look current. A
 * file is served as it is. */
static bool check_measured(const struct source *source, const struct dataset *dataset,
                           struct reply *reply) {
    struct omission omission = coverage_of_dataset(dataset, source->pid);
    if (source->state == SOURCE_FILE || !omission_is_total(omission))
        return true;
    refuse_unmeasured(dataset, omission, reply);
    return false;
}

static bool plan_job(const struct source *source, const struct request *request,
                     const struct route *route, struct reply *reply, struct profile_job *job) {
    struct error error;
    struct dataset dataset;
    *job = (struct profile_job){.type = route->type};
    if (!dataset_choose(&dataset, source->model, route->type, NULL, &error))
        routes_refuse(reply, MHD_HTTP_NOT_FOUND, "Unknown profile: %s", error.message);
    else if (!read_seconds(request->seconds, route->timing, &job->length_ms, &error) ||
             !read_format(request, route->timing, job, &error))
        routes_refuse(reply, MHD_HTTP_BAD_REQUEST, "%s", error.message);
    else if (source->state == SOURCE_ENDED)
        routes_refuse(reply, MHD_HTTP_SERVICE_UNAVAILABLE,
                      "the program is not running (%s); try again once it has restarted",
                      source->ending.message);
    else if (job->length_ms && !check_measured(source, &dataset, reply))
        return false; /* Refuse now rather than after the wait. */
    /* A file gets no new samples, so `seconds` is ignored. */
    if (source->state == SOURCE_FILE)
        job->length_ms = 0;
    else if (route->timing == TIMED_IF_ASKED)
        job->form = job->length_ms ? PPROF_CHANGE : PPROF_SO_FAR;
    return !reply->status;
}

static struct route find_route(const char *path) {
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(path, routes[i].path) == 0)
            return routes[i];
    return (struct route){.type = text_starts_with(path, PPROF) ? path + strlen(PPROF) : NULL};
}

bool routes_dispatch(const struct source *source, struct request *request, struct reply *reply,
                     struct profile_job *job) {
    struct route route = find_route(request->path);
    if (route.type)
        return plan_job(source, request, &route, reply, job);
    if (route.write_page) {
        *reply = (struct reply){MHD_HTTP_OK, route.content_type};
        route.write_page(source, buffer_text(&request->input), &reply->body);
    } else {
        routes_refuse(reply, MHD_HTTP_NOT_FOUND, "no such page; see " PPROF);
    }
    return false;
}

static void write_threads(const struct model *model, const struct query *query,
                          struct reply *reply) {
    thread_rows rows = {0};
    int64_t now = history_end(&model->history);
    threads_alive_at(model, now, &query->filter, &rows);
    *reply = (struct reply){MHD_HTTP_OK, CONTENT_TEXT};
    text_write_threads(model, &rows, now, query_stack_form(query), &reply->body);
    array_free(&rows);
}

/* The model's clock is monotonic, so a suspend or a step of the system clock puts it off wall time.
 * Scrapers reject a profile that looks old, so stamps are shifted by the difference. */
static int64_t clock_shift(const struct source *source) {
    enum { TICK_DELAY_MS = 5000 };
    const struct model *model = source->model;
    int64_t shift = clock_read(CLOCK_REALTIME) / MILLISECOND - model->host.started -
                    history_end(&model->history);
    return source->state == SOURCE_LIVE && magnitude(shift) > TICK_DELAY_MS ? shift : 0;
}

static void write_selection(const struct source *source, const struct profile_job *job,
                            struct selection *selection, struct reply *reply) {
    const struct served_format *served = served_formats;
    while (served->format != job->format)
        served++;
    reply->status = MHD_HTTP_OK;
    reply->content_type = served->content_type;
    reply->download = served->download;
    struct pprof_options options = {job->form, clock_shift(source),
                                    *reply->warning.message ? reply->warning.message : NULL};
    if (job->format == &format_pprof)
        pprof_write(selection, options, &reply->body);
    else
        job->format->write(selection, &reply->body);
}

static void write_profile(const struct source *source, const struct profile_job *job,
                          const struct query *query, struct reply *reply) {
    struct omission omission = coverage_of_dataset(&query->dataset, source->pid);
    struct selection selection;
    selection_init(&selection);
    selection_update(&selection, query);
    if (omission.cause && !selection.total) {
        refuse_unmeasured(&query->dataset, omission, reply);
    } else {
        if (omission.cause)
            error_set(&reply->warning, "Incomplete: %s", coverage_explain(omission).message);
        write_selection(source, job, &selection, reply);
    }
    selection_free(&selection);
}

void routes_run_job(const struct source *source, const struct query *shape,
                    const struct profile_job *job, struct range range, struct reply *reply) {
    const struct model *model = source->model;
    struct query query = *shape;
    query.filter.pid = source->pid;
    query.as_change = job->length_ms != 0;
    struct error error;
    if (!job->format) {
        write_threads(model, &query, reply);
    } else if (dataset_choose(&query.dataset, model, job->type, NULL, &error)) {
        query.dataset.range = range;
        source_keep_last_state(source, &query.dataset);
        if (!slower_than_check(&query.filter.tags->slower_than, model, query.dataset.profile,
                               &error))
            routes_refuse(reply, MHD_HTTP_NOT_FOUND, "Served with --slower-than: %s",
                          error.message);
        else if (check_measured(source, &query.dataset, reply))
            write_profile(source, job, &query, reply);
    } else {
        routes_refuse(reply, MHD_HTTP_NOT_FOUND, "Unknown profile: %s", error.message);
    }
}
