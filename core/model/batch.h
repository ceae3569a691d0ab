/* Everything that happened during one stretch of time, in the form that is easy to change.
 * Every number adds up over time, so two adjacent batches merge into one without loss of totals. */
#pragma once

#include "core/model/catalog.h"
#include "core/model/stacks.h"
#include "core/model/tags.h"
#include "core/model/thread_state.h"
#include "core/model/turns.h"

/* `count` events of one kind, at one stack and with one set of tags, that are worth `value`. */
struct sample {
    struct task task;
    stack_id stack;
    track_id track;
    tags_id tags;
    int64_t count, value;
};

struct thread_row {
    struct task task;
    /* At the end of the batch: */
    enum thread_state state;
    enum thread_state last_wait; /* The latest state that was off the CPU. */
    stack_id stack, created_by;
    int32_t blocked_by;
    name_id lock;
    int64_t since;      /* When the state began. */
    bool began_earlier; /* It was in the state when we came, and `since` is only that time. */
    tags_id tags;
    /* During it: */
    bool born;
    int64_t folded; /* How many short-lived threads, of one name and creator, it stands for. */
    int64_t cpu_ns, runnable_ns, switches, faults;
};

struct reading {
    int32_t pid;
    series_id series;
    int64_t value;
};

typedef ARRAY(struct thread_row) thread_rows;

struct batch {
    int64_t from, to; /* Milliseconds since the model's start, as are all of its times. */
    ARRAY(struct sample) samples;
    thread_rows threads;
    ARRAY(struct reading) readings;
    turn_counts turn_counts;
    turn_list turns; /* The slowest. */
};

void batch_clear(struct batch *batch);
void batch_free(struct batch *batch);
/* Sorts, adds up twins, and drops what is zero. Packing and merging need a tidy batch. */
void batch_tidy(struct batch *batch);
/* Extends a batch by the one that follows it. */
void batch_merge(struct batch *batch, const struct batch *later, const struct catalog *catalog);
/* Takes the ids off threads and processes that began and ended within the batch, so that a host
 * which churns them costs no more room than one that does not. Leaves the batch tidy. */
void batch_fold_short_lived(struct batch *batch);
/* Keeps only what still holds at the end: states, levels and living threads. */
void batch_keep_state(struct batch *batch, const struct catalog *catalog);

/* Extends a row by the same thread's next one. */
void thread_row_merge(struct thread_row *row, const struct thread_row *later);
/* Extends sorted rows by the sorted rows that follow them. */
void thread_rows_merge(thread_rows *rows, const thread_rows *later);
