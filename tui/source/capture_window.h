/* Marks the next N seconds of a live source, without blocking. A sync request at each end makes the
 * collector end its tick there, so the range is exact; a one-way stream has only whole ticks. */
#pragma once

#include "tui/source/source.h"

enum capture_window_phase { WINDOW_OPENING, WINDOW_OPEN, WINDOW_CLOSING, WINDOW_CLOSED };

struct capture_window {
    enum capture_window_phase phase;
    struct range range; /* `from` holds once it is open, and `to` once it is closed. */
    int64_t length_ms;  /* 0 for no limit. */
    int64_t deadline;   /* When capture_window_advance is due at the latest, by clock_now. */
    int64_t asked_at;
    struct sync_ticket ticket;
};

/* From now on. */
void capture_window_open(struct capture_window *window, struct source *source, int64_t length_ms);
/* From the source's beginning. */
void capture_window_open_at_start(struct capture_window *window, int64_t length_ms);
/* Starts to close it now. */
void capture_window_close(struct capture_window *window, struct source *source);
/* Call it after each update of the source. It closes when its time is up or the host has ended. */
void capture_window_advance(struct capture_window *window, struct source *source);
/* Whether a tick that came after the window opened lies within it. */
bool capture_window_admits(const struct capture_window *window, const struct slice *slice);
