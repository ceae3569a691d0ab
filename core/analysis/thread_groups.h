/* The threads of a range, one by one or in groups of alike ones. */
#pragma once

#include "core/analysis/stack_summary.h"
#include "core/analysis/threads.h"

enum thread_grouping { THREADS_APART, THREADS_BY_STACK, THREADS_BY_CREATOR, THREADS_BY_NAME };

struct thread_group {
    struct thread_row row; /* The counters summed; the rest from the thread longest in its state. */
    int64_t count;
    uint64_t key; /* The same in every range. For THREADS_APART, the thread_key. */
    /* The functions that tell it from the other threads. The creator has a line only where that is
     * all that does. */
    struct source_line in, creator;
    name_id name; /* For the first thread of a process that has a title, that title. */
    name_id on;   /* What it waits on. */
    bool has_mixed_names, has_mixed_creators, has_mixed_targets;
};

struct thread_groups {
    thread_rows rows; /* Those that the search left out too. */
    size_t state_counts[STATE_COUNT];
    bool has_titles;
    ARRAY(struct thread_group) groups;
    ARRAY(size_t) group_of_row; /* A position in `groups`, from 1; 0 for a row left out. */
};

struct creator {
    stack_id stack;
    int64_t count; /* Of the threads that it made. */
};

typedef ARRAY(struct creator) creators;

/* `search` may be NULL. It looks at a thread's name, title, state and the functions of its stack.
 */
void thread_groups_update(struct thread_groups *threads, const struct model *model,
                          struct range range, const struct sample_filter *filter,
                          enum thread_grouping grouping, const struct pattern *search);
void thread_groups_free(struct thread_groups *threads);
/* Fills an empty list with the stacks that made a group's threads, the most prolific first. */
void thread_groups_creators(const struct thread_groups *threads, const struct model *model,
                            const struct thread_group *group, creators *found);

/* Tells a thread from all others, even after it is renamed. */
uint64_t thread_key(const struct task *task);
