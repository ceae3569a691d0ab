/* Each process's use of CPU over a range, and its threads and memory at the end of it. */
#pragma once

#include "core/analysis/tag_filter.h"

struct process_summary {
    struct task task; /* A pid of 0 stands for all short-lived processes of that name. */
    uint64_t key;     /* The same in every range. */
    name_id title;
    double cpu_ns, runnable_ns, threads, rss, heap;
    double duplicates; /* The part of its RSS that is counted for an older process. */
};

typedef ARRAY(struct process_summary) process_summaries;

void process_summary_list(const struct model *model, struct range range, process_summaries *list);

/* Some of the processes. With no `pids`, it is that of `pid`, or all of them. */
struct process_choice {
    int32_t pid;     /* Where just one is chosen; else 0. */
    struct map pids; /* Where conditions chose them. */
    process_summaries list;
};

/* Chooses by the conditions on processes, within `pid` unless that is 0. Returns false where there
 * are such conditions and no process meets them. */
bool process_choice_make(struct process_choice *choice, const struct model *model,
                         struct range range, int32_t pid, const struct tag_filter *tags);
void process_choice_free(struct process_choice *choice);

static inline bool process_choice_has(const struct process_choice *choice, int32_t pid) {
    return choice->pids.count ? map_get(&choice->pids, (uint32_t)pid)
                              : !choice->pid || choice->pid == pid;
}
