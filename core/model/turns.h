/* Turns and spans: how long they all took, and what the slowest did. A turn is what a thread does
 * between two waits for work. A span is marked by the program, and has the tag `span`. */
#pragma once

#include "core/model/stacks.h"
#include "core/model/tags.h"
#include "core/model/task.h"
#include "probes/protocol/turn_buckets.h"

#define TAG_SPAN "span"
#define TAG_TOOK "took"

/* The values of `took`. A class holds the lengths from its start to just short of the next one's.
 */
struct took_class {
    const char *name;
    int64_t from_ns;
};

enum { TOOK_CLASS_COUNT = 14 };

extern const struct took_class took_classes[TOOK_CLASS_COUNT];

size_t took_class_of(int64_t nanoseconds);
/* TOOK_CLASS_COUNT for text that names no class. */
size_t took_class_named(const char *name);

/* The turns, or the spans of one name, that ended with a length in one bucket. */
struct turn_count {
    struct task task;
    tags_id tags;    /* `span` alone; none for turns. */
    uint16_t bucket; /* See turn_buckets.h. */
    int64_t count, total_ns;
};

/* Recordings store these numbers. */
enum turn_flag {
    /* It had not ended when its batch did. It is in no count, and holds only for that moment, as a
     * thread's state does: the next batch has it again, or has it as ended. */
    TURN_RUNNING = 1,
    TURN_IS_SPAN = 2,
    TURN_NESTED = 4, /* A span inside another span. */
    /* Seen from outside, by polls that found the thread away from its loop. It is in no count. */
    TURN_ESTIMATED = 8,
    /* Running, after a wait that the thread has not come back to yet. So that wait may have been no
     * wait for work, but only a signal to start. */
    TURN_UNPROVEN = 16,
    TURN_CUT_OFF = 32, /* Its thread or process ended inside it. */
};

enum {
    TURN_MAX_SAMPLES = 24, /* Past this, the lightest become one with the stack "[other]". */
    TURNS_KEPT = 32,       /* In a batch, of each kind: turns and spans, ended and running. */
};

/* A part of a turn's time. Its `state` tag tells CPU ("running") from waiting. */
struct turn_sample {
    stack_id stack;
    tags_id tags;
    int64_t value_ns;
};

struct turn {
    struct task task;
    uint32_t flags;
    int64_t start_us; /* Microseconds since the model's start. */
    int64_t length_ns, cpu_ns;
    stack_id stack; /* Where most of its time went; empty where no sample fell inside it. */
    tags_id tags;   /* That sample's, with the span's own name and tags over them. */
    size_t sample_count;
    struct turn_sample samples[TURN_MAX_SAMPLES]; /* The heaviest first. */
};

typedef ARRAY(struct turn_count) turn_counts;
typedef ARRAY(struct turn) turn_list;

/* Sorts, and adds up twins. */
void turn_counts_tidy(turn_counts *counts);
/* Puts the slowest first, and keeps `limit` of each kind. */
void turns_keep_slowest(turn_list *turns, size_t limit);
/* Extends a list by that of the next batch, whose running turns replace the list's. */
void turns_merge(turn_list *turns, const turn_list *later, size_t limit);

#define TURNS_IN_A_BATCH (4 * (size_t)TURNS_KEPT)
