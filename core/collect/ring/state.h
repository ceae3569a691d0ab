/* What is kept of a process's ring. It lasts for one image. */
#pragma once

#include "core/collect/ring/reader.h"
#include "core/collect/sink/live_set.h"
#include "core/collect/sink/regions.h"
#include "core/collect/sink/sink.h"

struct ring_process {
    struct ring_reader reader;
    int64_t bytes_read;     /* Since the last tick. */
    uint64_t looked_ahead;  /* The ring has been searched for modules up to here. */
    uint64_t doubted_until; /* Records before this position may have had their frees lost. */
    struct {
        uint64_t lost, lost_frees, skipped, meters[RING_MAX_METERS];
        int64_t paused_ns, pauses;
    } last; /* The ring's counters, as they were at the last tick. */
    uint32_t spawns_joined, spawns_seen;
    int64_t spawned_at;

    struct live_set heap, custom[RING_MAX_PROFILES];
    track_id custom_tracks[RING_MAX_PROFILES];
    struct regions regions;
    unsigned segment_looks; /* Since the last tick. */
    struct map creations;   /* Stacks of threads being made, by ticket. */
};

/* Between the two records of an mremap: whether we knew the old range, and it was only reserved. */
struct ring_thread {
    bool moved_a_mapping, moved_a_reservation;
};
