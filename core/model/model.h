/* All that is known of a host or a file. A collector fills one in, the stream copies it to each
 * viewer, and the file readers make one. Not thread-safe. */
#pragma once

#include "core/model/history.h"

enum { MODEL_MAX_NOTICES = 64 };

/* Room for a viewer's history, which is never the reason that detail is lost. */
#define MODEL_VIEWER_BUDGET ((size_t)256 << 20)

struct host {
    name_id name, command;
    int32_t pid;
    int64_t started; /* The model's time 0, in milliseconds since 1970; 0 where unknown. */
    bool has_probes;
};

/* How the host is being sampled now. */
struct sampling {
    int64_t hz, heap_rate;
    name_id probes, later_probes; /* Two lists: see PROBES_FIRST. Older sources lack the second. */
};

/* How many runs of a command, each from its start to its own end, a model holds. */
enum { RUNS_CUT_SHORT = -1, RUNS_UNSAID = 0, RUNS_MAX = 1 << 30 };

struct model {
    struct names names;
    struct frames frames;
    struct stacks stacks;
    struct tags tags;
    struct catalog catalog;
    struct history history;
    struct host host;
    struct sampling sampling;
    name_id sampler; /* "timer" or "perf"; no name where there is none, or it is not known. */
    ARRAY(name_id) notices; /* What is missing, and why. */
    name_id end_reason;     /* Set once the host has ended. */
    int64_t runs;           /* Said by who launched the command, or by a file. */
};

void model_init(struct model *model, size_t history_budget);
void model_free(struct model *model);
/* Adds a notice, unless it is there already. */
__attribute__((format(printf, 2, 3))) void model_notice(struct model *model, const char *format,
                                                        ...);
/* Tidies the batch and appends it to the history. Returns the slice, which the history owns. */
struct slice *model_append(struct model *model, struct batch *batch);
/* The stack of one frame that is a bare name. */
stack_id model_named_stack(struct model *model, const char *name);
/* The set of that one tag. Combine sets with tags_union. */
tags_id model_tag(struct model *model, const char *key, const char *value);
/* The innermost function of a stack; "" for the empty one. */
const char *model_leaf_name(const struct model *model, stack_id stack);

static inline const char *model_text(const struct model *model, name_id name) {
    return names_text(&model->names, name);
}

/* The title of the thread's process; NAME_NONE where it sets none. */
static inline name_id thread_row_title(const struct model *model, const struct thread_row *row) {
    return tags_value(&model->tags, row->tags, names_find(&model->names, TAG_TITLE));
}

/* What a collector watched has thread states, memory figures and the other built-in series.
 * Another tool's file has only samples. */
static inline bool model_has_host(const struct model *model) {
    return model->catalog.series[SERIES_CPU].name != NAME_NONE;
}

/* Another tool's file has one if its samples have times. Each of its profiles then has a series, in
 * the same order, from SERIES_FIRST_CUSTOM on. */
static inline bool model_has_timeline(const struct model *model) {
    return model_has_host(model) || model->catalog.series[SERIES_FIRST_CUSTOM].name != NAME_NONE;
}

/* Frames that stand for what could not be learnt. */
#define FRAME_NAME_CUT "[cut short]"
#define FRAME_NAME_NO_STACK "[no stack]"
#define FRAME_NAME_START_UP "[program start]"
#define FRAME_NAME_UNKNOWN "[unknown]"
