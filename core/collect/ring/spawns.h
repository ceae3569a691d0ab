/* Counts the children that watched processes started, against those that joined. */
#pragma once

#include "core/collect/ring/state.h"

/* Totals for the session, since a parent may have ended before its child joins. */
struct spawns {
    int64_t started, joined;
    int64_t awaited, joined_before;
    unsigned quiet_ticks;
};

/* Reads the ring's count. Returns whether a child that was started a moment ago may yet join. */
bool spawns_are_expected(struct process *process);
void spawns_note_join(struct session *session, const struct greeting *greeting);
/* Once a tick; with `is_final`, no more are waited for. Returns whether any never joined. */
bool spawns_count_missing(struct session *session, bool is_final);
