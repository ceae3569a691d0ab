/* Each process's use of CPU over a range, and its threads and memory at the end of it. */
#pragma once

#include "core/model/model.h"

struct process_summary {
    struct task task; /* A pid of 0 stands for all short-lived processes of that name. */
    uint64_t key;     /* The same in every range. */
    name_id title;
    double cpu_ns, runnable_ns, threads, rss, heap;
    double duplicates; /* The part of its RSS that is counted for an older process. */
};

typedef ARRAY(struct process_summary) process_summaries;

void process_summary_list(const struct model *model, struct range range, process_summaries *list);
