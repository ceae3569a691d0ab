/* Marks out the next so many seconds of a live source, without blocking. Each end is a tick cut for
 * the purpose, so the range is exact; a one-way stream has only whole ticks. */
#pragma once

#include "tui/source/source.h"

enum window_phase { WINDOW_OPENING, WINDOW_OPEN, WINDOW_CLOSING, WINDOW_CLOSED };

struct window {
    enum window_phase phase;
    struct range range; /* `from` holds once it is open, and `to` once it is closed. */
    int64_t length_ms;  /* 0 for no limit. */
    int64_t deadline;   /* When window_advance is due at the latest, by clock_now. */
    int64_t asked_at;
    struct ticket ticket;
};

/* From now on. */
void window_open(struct window *window, struct source *source, int64_t length_ms);
/* From the source's beginning. */
void window_open_at_start(struct window *window, int64_t length_ms);
/* Starts to close it now. */
void window_close(struct window *window, struct source *source);
/* Call it after each update of the source. It closes when its time is up or the host has ended. */
void window_advance(struct window *window, struct source *source);
/* Whether a tick that came after the window opened lies within it. */
bool window_admits(const struct window *window, const struct slice *slice);
