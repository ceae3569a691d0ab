/* Writes events for the collector. Lock-free, and safe in a signal handler. A full ring drops the
 * event and counts it; nothing here ever waits. */
#pragma once

#include "probes/base/state.h"

/* Makes a ring and turns the probes on. Returns a descriptor for it, or -1. Not for handlers. */
int ring_create(const struct ring_settings *settings);
/* Turns the probes off, and gives the ring's memory back. */
void ring_abandon(void);
/* In a fork's child, which has no ring. A signal handler may have forked, and will then return into
 * a hook that is writing to the parent's. So this puts blank memory in its place. */
void ring_forked(void);

/* A record being written. The collector reads nothing after it until it is committed. */
struct ring_draft {
    struct ring_event *event; /* NULL where there was no room. */
    uint64_t position;
};

/* The fields of an event that its writer chooses. */
struct event {
    enum event_type type;
    uint16_t flags;
    uint64_t subject, amount, detail;
};

struct ring_draft ring_begin(const struct event *event, size_t payload_bytes);
void ring_commit(struct ring_draft draft);
/* Writes an event with a time as its payload. Returns false where it was lost. */
bool ring_write_timed(const struct event *event, int32_t tid, int64_t time);
/* Returns false where the event was lost. */
bool ring_write(const struct event *event);
void ring_count_loss(void);

enum { RING_MAX_PRESSURE = 8 };
/* 0 until the ring is half full. Then 1, and one more for each further 32nd of it. */
uint32_t ring_pressure(void);
/* Asks the collector to read the ring now. */
void ring_wake_collector(void);
/* False once the collector has gone for good. */
bool ring_collector_is_alive(void);
