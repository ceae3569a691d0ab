/* One thing that is wrong, or worth knowing. Its texts last as long as its model does. */
#pragma once

#include "core/model/model.h"

/* Scripts know these by name: see finding_kind_name. */
enum finding_kind {
    FINDING_CPU,
    FINDING_STARVED,
    FINDING_THROTTLED,
    FINDING_LOCK,
    FINDING_DEADLOCK,
    FINDING_WAIT,
    FINDING_STALL,
    FINDING_LEAK,
    FINDING_RETAINED,
    FINDING_DESCRIPTORS,
    FINDING_THREADS,
    FINDING_FAULTS,
    FINDING_KIND_COUNT,
};

enum { FINDING_MAX_SUMMARY = 300, FINDING_MAX_FIGURES = 8 };

/* A stack, and the line in it that says most. */
struct place {
    stack_id stack;
    struct source_line line; /* No function where nothing is known. */
    name_id caller;
    double share; /* Of the stacks that it was chosen from. */
};

/* The samples that show a finding. */
struct evidence {
    const char *type, *measure; /* A NULL measure is the profile's default. */
    const char *key, *value;    /* One tag that they have; a NULL key for none. */
    int32_t pid;                /* 0 for all. */
    struct range range;
    int64_t slower_than_ms; /* Only those in such turns; 0 for all. */
};

struct figure {
    const char *name;
    double value;
};

struct finding {
    enum finding_kind kind;
    bool is_problem;       /* Else a note. */
    bool is_open;          /* It lasts to the end of the range that was asked about. */
    bool has_lock_waiters; /* Its victims wait for a lock, whatever the cause behind that. */
    bool tells_change;
    /* For ranking: about how many threads' time it costs. */
    double weight;
    uint64_t subject; /* With the kind, it is the same for one trouble at different times. */
    struct range range;
    char summary[FINDING_MAX_SUMMARY + 1];
    struct place place;
    name_id target;
    struct evidence evidence;
    struct figure figures[FINDING_MAX_FIGURES]; /* Up to the first with no name. */
};

typedef ARRAY(struct finding) finding_list;

const char *finding_kind_name(enum finding_kind kind);
/* Adds to the summary, and cuts it short where it is full. */
__attribute__((format(printf, 2, 3))) void finding_say(struct finding *finding, const char *format,
                                                       ...);
void finding_add_figure(struct finding *finding, const char *name, double value);

static inline uint64_t finding_key(const struct finding *finding) {
    return map_mix(finding->subject * FINDING_KIND_COUNT + finding->kind + 1);
}

static inline int64_t range_length(struct range range) {
    return range.to - range.from;
}
