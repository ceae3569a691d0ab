/* Times a thread's turns and spans, and keeps its mark. No lock is taken, and errno is left alone.
 * Safe in a signal handler, though one that comes in the middle of a call may spoil one length. */
#pragma once

#include "probes/base/state.h"

enum turn_ending {
    TURN_COUNTS,
    TURN_COUNTS_IF_LONG, /* It may have been only the way from one wait for work to the next. */
    TURN_IS_VOID,        /* What began it was no wait for work after all. */
};

/* `has_waited`: the thread has been in a wait since its last turn ended. */
void turns_begin(bool is_unproven, bool has_waited);
/* Does nothing outside a turn. */
void turns_end(enum turn_ending ending);
/* Marks the running turn as unproven. */
void turns_doubt(void);

void turns_begin_span(const char *name);
void turns_end_span(void);
void turns_tag(const char *key, const char *value);

/* Ends what the thread is still in, and gives its place up. */
void turns_leave(void);
/* In the child of a fork: forgets the thread's turn, spans and tags. */
void turns_forked(void);
