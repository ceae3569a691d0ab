#include "core/collect/ring/spawns.h"

/* A child is given up on after this many ticks in which nothing joined. It is counted in ticks, not
 * time, because a collector that was held up has yet to read the joins. */
enum { QUIET_TICKS = 8, MAX_PLAUSIBLE_SPAWNS = 1000000 };

#define CHILD_TIMEOUT SECOND

bool spawns_are_expected(struct process *process) {
    struct ring_process *ring = process->ring;
    const struct ring_header *header = ring->reader.header;
    uint32_t spawns = header ? header->spawns : ring->spawns_seen;
    int32_t more = (int32_t)(spawns - ring->spawns_seen);
    if (header && header->magic == RING_MAGIC && llabs(more) < MAX_PLAUSIBLE_SPAWNS)
        process->session->spawns->started += more;
    if (more)
        ring->spawned_at = process->session->now;
    else if (process->session->now - ring->spawned_at > CHILD_TIMEOUT)
        ring->spawns_joined = spawns;
    ring->spawns_seen = spawns;
    return spawns > ring->spawns_joined;
}

void spawns_note_join(struct session *session, const struct greeting *greeting) {
    struct process *parent = process_find(session, greeting->join.parent);
    if (parent)
        parent->ring->spawns_joined++;
    session->spawns->joined += greeting->join.is_descendant;
}

bool spawns_count_missing(struct session *session, bool is_final) {
    struct spawns *counts = session->spawns;
    if (counts->joined != counts->joined_before)
        counts->quiet_ticks = 0;
    if (counts->quiet_ticks++ == 0 || is_final)
        counts->awaited = counts->started;
    counts->joined_before = counts->joined;
    if (counts->quiet_ticks <= QUIET_TICKS && !is_final)
        return false;
    /* `started` can fall: the probes take back a start that failed. */
    int64_t awaited = MIN(counts->awaited, counts->started), missing = awaited - counts->joined;
    *counts = (struct spawns){.started = counts->started - awaited};
    if (missing <= 0)
        return false;
    sink_add_reading(session, 0, SERIES_LOST, missing);
    model_notice(session->model,
                 "Some child processes were not watched, so their time is missing; each counts as "
                 "one lost. They are static or setuid programs, or were started without "
                 "LD_PRELOAD or with no descriptor to spare.");
    return true;
}
