/* The title that a process writes over its command line, as a tag.
 *
 * A title is read as a thread is polled. A wait has the title that it was seen with. Other samples
 * arrive later than they were taken, when a server may be idle again, so they have the title that
 * the process was last seen running with. */
#pragma once

#include "core/collect/state/thread.h"

enum {
    TITLE_MAX_BYTES = 200,
    /* Past this many titles that differ only in their numbers, the numbers become "#". */
    TITLES_PER_SHAPE = 32,
};

/* For the session. */
struct title_table {
    struct map tags, counts; /* By the hash of a title, and of a shape. */
};

/* For one image of a process. */
struct process_title {
    tags_id current, running;
    int64_t read_at, changed_at, ran_at;
    uint64_t first_hash, last_hash; /* Of the command line's first word. */
    size_t first_size;
    bool is_overdue; /* It has run since the last read. */
};

/* Whether a command line looks written over. `name` is the process's. */
bool title_is_set(const char *command_line, size_t size, const char *name);
/* Drops a client's port, and keeps the number of values bounded. */
tags_id title_table_tag(struct title_table *table, struct model *model, const char *title);
void title_table_free(struct title_table *table);

/* For a poll that found that a thread has run. Returns the title now. A thread that waits for a CPU
 * does not count as running: a server is often preempted by the client that it has just answered.
 */
tags_id titles_note_poll(struct process *process, struct thread *thread, bool is_running);
void titles_tick(struct process *process);
/* The same tags with the title for work that was just done, unless they have one. */
tags_id titles_tag(const struct process *process, tags_id tags);
