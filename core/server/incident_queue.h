/* PROFTOP_INCIDENTS: notices incidents, and has each saved once its last seconds and its debug
 * information are there. A forked child does the saving, so the collector never touches that disk.
 */
#pragma once

#include "core/incidents/problem_watch.h"
#include "core/incidents/thresholds.h"
#include "core/server/crashes.h"

struct incident_queue {
    char *folder; /* Absolute; NULL for none, and then all of these functions do nothing. */
    struct model *model;
    struct problem_watch watch;
    struct thresholds thresholds;
    struct crashes told;
    int64_t other_crashed_at;
    bool has_host_ended, is_closed;

    incident_list waiting;
    int64_t due_since; /* When the first in line came to lack only debug information; or 0. */
    struct {
        pid_t pid; /* 0 for none. */
        int outcome_pipe;
        int64_t began;
        struct incident incident;
    } writer;
};

/* Set `folder` first. Where the conditions are refused, it goes on without them. */
bool incident_queue_start(struct incident_queue *queue, struct model *model, const char *conditions,
                          struct error *error);
/* Call it after each crashes_note. */
void incident_queue_note_ends(struct incident_queue *queue, const struct crashes *crashes);
void incident_queue_tick(struct incident_queue *queue, bool has_host_ended);
/* Starts a writer, or sees to one that has ended. Never blocks. */
void incident_queue_work(struct incident_queue *queue, bool has_debug_info);
/* No more ticks will come. Go on with incident_queue_work while it is busy. */
void incident_queue_close(struct incident_queue *queue, bool was_aborted);
/* A writer that is at work goes on alone. */
void incident_queue_free(struct incident_queue *queue);

static inline bool incident_queue_is_busy(const struct incident_queue *queue) {
    return queue->waiting.count || queue->writer.pid;
}
